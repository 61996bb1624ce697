// XTC: the compressed trajectories of GROMACS.
#pragma once

#include "base/input_file.hpp"
#include "io/trajectories/trajectory.hpp"

namespace darkfield {

// Converts nm to Å. Opening visits every frame's header, to count them.
Coordinates open_xtc(const Path& path, Observer& observer);

}  // namespace darkfield
