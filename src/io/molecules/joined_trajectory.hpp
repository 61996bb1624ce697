// The frames of several files as one trajectory, completed from the topology.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "io/molecules/atom_order.hpp"
#include "io/trajectories/trajectory.hpp"

namespace darkfield {

struct TrajectoryPart {
  Path path;
  TopologyHints expected;  // as it was opened with
  std::size_t atoms = 0, frames = 0;
  StatedCell fallback = {};  // for frames that have no cell
  bool ignores_own_cell = false;
  bool gives_charges = false;
  std::unique_ptr<Trajectory> closed = {};  // from `reopen`, if the format has that
};

struct JoinedFiles {
  std::vector<TrajectoryPart> parts;
  std::optional<OrderCheck> order;
  std::vector<std::uint32_t> held;  // if not empty, the atoms to take from a part that has more
  StatedCell stated;                // gives its kind and centre to cells that have none
  std::vector<double> charges;      // empty unless some part gives its own
  bool replaces_cell = false;       // as in MoleculeChoice
};

// `first` is the first part, already open. One file is open at a time, as there may be thousands.
std::unique_ptr<Trajectory> join_files(JoinedFiles files, std::unique_ptr<Trajectory> first);

}  // namespace darkfield
