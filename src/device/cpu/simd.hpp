// The SIMD instruction set that Highway has chosen, and the floats in one of its vectors.
#pragma once

#include <cstddef>
#include <string>

namespace darkfield::cpu {

std::string simd_name();
std::size_t simd_lanes();

}  // namespace darkfield::cpu
