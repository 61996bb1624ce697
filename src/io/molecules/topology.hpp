// What a file with charges holds, and which part of it a job wants.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/atoms.hpp"
#include "base/covalent.hpp"

namespace darkfield {

struct Topology : Atoms {
  std::vector<Bond> bonds = {};                     // empty where the file lists none
  std::vector<std::vector<Vec3>> later_poses = {};  // only if frames were asked for
  bool has_masses = false;  // then an unknown element is a bead or an extra site, whatever its name
};

// What the keys of [atoms] ask of the files.
struct MoleculeChoice {
  bool has_keys = false;  // false where a file is read for points, a fit or a network
  std::optional<std::size_t> index = {};  // molecule=N
  bool all = false;                       // molecule=all
  bool frames = false;                    // whether frames= is given
  bool check_order = true;
};

}  // namespace darkfield
