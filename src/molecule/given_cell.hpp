// A cell as a user writes it.
#pragma once

#include <span>

#include "base/cell.hpp"

namespace darkfield {

// From three lengths, those and three angles in degrees, or three edges. Throws a UsageError with
// the cause if they make no cell. A slab's third edge may be zero.
Cell cell_from_numbers(std::span<const double> numbers, bool is_slab = false);

}  // namespace darkfield
