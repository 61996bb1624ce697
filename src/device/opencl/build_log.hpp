// Makes a compiler's log point at our files.
#pragma once

#include <string>
#include <string_view>

namespace darkfield::opencl {

// NVIDIA's compiler ignores the #line directives of `source`, and counts its lines as "<kernel>:N".
// This rewrites each of those as the original file and line.
std::string with_origins(std::string log, std::string_view source);

}  // namespace darkfield::opencl
