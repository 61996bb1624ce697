// A division that a kernel does by a multiplication and a shift: Divisor in kernels/common.cl.
#pragma once

#include <bit>
#include <cstdint>

namespace darkfield::opencl {

// Granlund and Montgomery's method, with the multiplier's 33rd bit left implicit.
struct Divisor {
  explicit Divisor(std::size_t by)
      : value(static_cast<std::uint32_t>(by)),
        multiplier(
            static_cast<std::uint32_t>((std::uint64_t{std::bit_ceil(by) - by} << 32) / by + 1)),
        shift(static_cast<std::uint32_t>(std::bit_width(by - 1))) {}

  std::uint32_t value, multiplier, shift;
};

}  // namespace darkfield::opencl
