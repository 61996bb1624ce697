// Moving one set of positions rigidly onto another.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/geometry.hpp"

namespace darkfield {

// Turns and shifts all of `positions`, without mirroring, so that positions[fit[i]] comes closest
// to reference[i] in least squares. Where the fit atoms leave the turn open (one, two, or all in a
// line), it takes the smallest.
void superpose(std::vector<Vec3>& positions, std::span<const std::uint32_t> fit,
               std::span<const Vec3> reference);

}  // namespace darkfield
