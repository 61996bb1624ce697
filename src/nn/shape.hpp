// The sizes of a tensor.
#pragma once

#include <cstddef>
#include <string>

#include "base/geometry.hpp"

namespace darkfield {

// N, C, X, Y, Z; a cell is one (x, y, z). An image has X = 1, with Y its height and Z its width.
struct Shape {
  std::size_t batch = 1;
  std::size_t channels = 1;
  Size3 space{1, 1, 1};
  int axes = 2;  // the spatial rank: only the last `axes` of `space` are in use

  std::size_t cells() const { return volume(space); }  // in one sample
  std::size_t sample_size() const { return channels * cells(); }
  std::size_t count() const { return batch * sample_size(); }
  bool operator==(const Shape&) const = default;
};

}  // namespace darkfield
