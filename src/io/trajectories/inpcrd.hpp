// Amber's coordinate and restart files, in their text form.
#pragma once

#include "base/input_file.hpp"
#include "io/trajectories/trajectory.hpp"

namespace darkfield {

Frame read_inpcrd(const Path& path);

}  // namespace darkfield
