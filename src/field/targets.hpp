// Where a potential is wanted: on a grid, or at scattered points.
#pragma once

#include <cstddef>
#include <optional>
#include <span>

#include "base/geometry.hpp"
#include "device/task.hpp"

namespace darkfield {

struct Targets {
  std::optional<Grid> grid;
  std::span<const Vec3> points = {};  // if there is no grid

  std::size_t count() const { return grid ? grid->count() : points.size(); }
  Vec3 point(std::size_t i) const { return grid ? grid->point(i) : points[i]; }
  Box box() const { return grid ? grid->box() : bounding_box(points); }
};

// A box of grid points that is contiguous: whole planes, rows of one plane, or part of a row.
struct Slab {
  Size3 first{};
  Size3 size{};
};

// Slabs of this many planes, or a multiple, leave no register tile partly filled.
inline constexpr std::size_t kSlabPlanes = 8;

// The length of the longest slab that starts at point `first` and has at most `most` points.
inline std::size_t slab_length(const Size3& grid, std::size_t first, std::size_t most) {
  const auto [x, y, z] = unflatten(first, grid);
  const std::size_t row = grid[2], plane = grid[1] * row;
  if (z > 0 || most < row) return std::min(most, row - z);
  if (y > 0 || most < plane) return std::min(most / row, grid[1] - y) * row;
  const std::size_t planes = most / plane;
  if (planes >= grid[0] - x) return (grid[0] - x) * plane;
  return (planes > kSlabPlanes ? planes - planes % kSlabPlanes : planes) * plane;
}

// The box of a range that came from slab_length.
inline Slab slab_of(const Size3& grid, Range range) {
  const std::size_t row = grid[2], plane = grid[1] * row;
  return {unflatten(range.first, grid),
          {std::max<std::size_t>(range.count / plane, 1),
           std::clamp<std::size_t>(range.count / row, 1, grid[1]), std::min(range.count, row)}};
}

}  // namespace darkfield
