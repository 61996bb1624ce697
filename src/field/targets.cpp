#include "field/targets.hpp"

namespace darkfield {

std::size_t slab_length(const Size3& grid, std::size_t first, std::size_t most) {
  const auto [x, y, z] = unflatten(first, grid);
  const std::size_t row = grid[2], plane = grid[1] * row;
  if (z > 0 || most < row) return std::min(most, row - z);
  if (y > 0 || most < plane) return std::min(most / row, grid[1] - y) * row;
  const std::size_t planes = most / plane;
  if (planes >= grid[0] - x) return (grid[0] - x) * plane;
  return (planes > kSlabPlanes ? planes - planes % kSlabPlanes : planes) * plane;
}

Slab slab_of(const Size3& grid, Range range) {
  const std::size_t row = grid[2], plane = grid[1] * row;
  return {unflatten(range.first, grid),
          {std::max<std::size_t>(range.count / plane, 1),
           std::clamp<std::size_t>(range.count / row, 1, grid[1]), std::min(range.count, row)}};
}

}  // namespace darkfield
