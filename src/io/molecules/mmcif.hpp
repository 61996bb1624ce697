// PDBx/mmCIF: coordinates and names, without charges.
#pragma once

#include "base/input_file.hpp"
#include "io/trajectories/trajectory.hpp"

namespace darkfield {

// Atoms keep the file's order. Each model is a frame, and all are held in memory. The author's
// names and numbers are preferred, as in a PDB file.
Coordinates open_mmcif(const Path& path, Observer& observer);

}  // namespace darkfield
