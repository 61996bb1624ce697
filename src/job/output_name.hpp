// The argument of -o: a path, perhaps with "std:" before it or a place for a frame's number or an
// image's name in it.
#pragma once

#include <cstddef>
#include <string_view>

#include "job/layer.hpp"

namespace darkfield {

Output parse_output(std::string_view argument);

// The path with its %d or %04d filled in.
Path frame_path(const Output& output, std::size_t frame);

}  // namespace darkfield
