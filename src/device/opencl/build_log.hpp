// Makes a compiler's log point at our files.
#pragma once

#include <string>
#include <string_view>

namespace darkfield::opencl {

// NVIDIA's compiler ignores the #line marks of `source`, and counts its lines as "<kernel>:N".
// Each of those becomes the file and line that it stands for.
std::string with_origins(std::string log, std::string_view source);

}  // namespace darkfield::opencl
