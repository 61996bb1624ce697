// The compression of coordinates in an XTC frame.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

#include "base/geometry.hpp"

namespace darkfield {

// Coordinates are rounded to integers. These numbers stand before the packed bits.
struct XtcPacking {
  std::array<std::int32_t, 3> low{};
  std::array<std::int32_t, 3> high{};
  std::int32_t step_bits = 0;  // what a step from one atom to the next takes at first
};

// Fills `positions` with the integers times `scale`. Returns false if `bytes` are damaged.
bool unpack_xtc(const XtcPacking& packing, std::string_view bytes, double scale,
                std::span<Vec3> positions);

}  // namespace darkfield
