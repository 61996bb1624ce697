// XYZ: a count, a title, and a line for each atom, for one frame after another.
#pragma once

#include <functional>

#include "base/atoms.hpp"
#include "base/input_file.hpp"

namespace darkfield {

// Calls `take` on each frame, which has positions and elements.
void read_xyz(LineReader& reader, const std::function<void(Atoms)>& take);

}  // namespace darkfield
