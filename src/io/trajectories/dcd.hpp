// DCD: the binary trajectories of CHARMM, NAMD and X-PLOR.
#pragma once

#include "base/input_file.hpp"
#include "io/trajectories/trajectory.hpp"

namespace darkfield {

// The file's size gives the number of frames; writers often leave the header's count wrong.
Coordinates open_dcd(const Path& path, Observer& observer);

}  // namespace darkfield
