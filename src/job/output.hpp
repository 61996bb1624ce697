// The argument of -o: a path, with an optional prefix such as "std:", or a %d or %s placeholder.
#pragma once

#include <cstddef>
#include <string_view>

#include "base/input_file.hpp"

namespace darkfield {

struct Output {
  Path path;
  bool deviation = false;       // the standard deviation over frames, in place of the mean
  bool each_frame = false;      // `path` contains %d, for the frame's number
  bool each_input = false;      // `path` contains %s, for an input's name
  std::string_view table = {};  // any other prefix, which picks one of a run's several tables
};

Output parse_output(std::string_view argument);

// The path with its %d or %04d filled in.
Path frame_path(const Output& output, std::size_t frame);

}  // namespace darkfield
