// Checks files of coordinates against a topology, and makes one molecule of them.
#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "io/molecules/molecule_files.hpp"

namespace darkfield {

struct FrameFiles {
  std::vector<Path> structures, trajectories;
  std::vector<Path> cells;  // .xsc
  // The one of them that is open already, since it gave the topology.
  std::optional<std::pair<Path, Coordinates>> open = {};
};

// `source` names the topology in messages. The frames are the trajectories', or else the
// structures'.
Molecule join_coordinates(const std::string& source, Topology topology, FrameFiles files,
                          const MoleculeChoice& choice, Observer& observer);

// Guesses the elements and radii that the topology lacks.
void complete_elements(Topology& atoms);

}  // namespace darkfield
