// The argument of -o: a path, perhaps with "std:" before it or a place for a frame's number or an
// input's name in it.
#pragma once

#include <cstddef>
#include <string_view>

#include "base/input_file.hpp"

namespace darkfield {

// One -o argument.
struct Output {
  Path path;
  bool deviation = false;   // the standard deviation over frames, in place of the mean
  bool each_frame = false;  // `path` holds a place for the frame's number
  bool each_input = false;  // `path` holds %s, for an input's name
};

Output parse_output(std::string_view argument);

// The path with its %d or %04d filled in.
Path frame_path(const Output& output, std::size_t frame);

}  // namespace darkfield
