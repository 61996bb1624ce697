// PDB: coordinates and names, without charges.
#pragma once

#include "base/input_file.hpp"
#include "io/trajectories/trajectory.hpp"

namespace darkfield {

// Atoms keep the file's order. Each model is a frame, read when asked for. Without MODEL lines, a
// frame starts where the first atom comes again after END.
Coordinates open_pdb(const Path& path, Observer& observer);

}  // namespace darkfield
