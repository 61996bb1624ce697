#include "base/geometry.hpp"

#include <numbers>

#include "base/error.hpp"
#include "base/limits.hpp"
#include "base/readable.hpp"
#include "base/threads.hpp"

namespace darkfield {
namespace {

void check_size(const Vec3& size) {
  const double count = size[0] * size[1] * size[2];
  const bool too_long = std::ranges::max(size) > limits::kGridSide;
  if (!too_long && count <= limits::kGridPoints) return;
  fail(
      "a grid of {:.0f} x {:.0f} x {:.0f} points ({} of memory) is too large: the limit is {} "
      "points {}; use a larger spacing, or a smaller margin or size",
      size[0], size[1], size[2], readable_bytes(count * sizeof(float)),
      readable_count(too_long ? limits::kGridSide : limits::kGridPoints),
      too_long ? "a side" : "in all");
}

}  // namespace

Vec3 on_sphere(const Vec3& centre, double radius, std::size_t i, std::size_t count) {
  const double z = 1 - (2 * static_cast<double>(i) + 1) / static_cast<double>(count);
  const double angle = 2 * std::numbers::pi * std::numbers::phi * static_cast<double>(i);
  const double ring = radius * std::sqrt(1 - z * z);
  return {centre[0] + ring * std::cos(angle), centre[1] + ring * std::sin(angle),
          centre[2] + radius * z};
}

Box bounding_box(std::span<const Vec3> points) {
  Box result;
#pragma omp parallel if (points.size() > kWorthThreads)
  {
    Box part;
#pragma omp for nowait
    for (const Vec3& point : points) part.include(point);
#pragma omp critical(darkfield_bounding_box)
    result.include(part);
  }
  return result;
}

std::array<Vec3, 8> Grid::corners() const {
  std::array<Vec3, 8> all;
  for (std::size_t corner = 0; corner < all.size(); ++corner) {
    Size3 index = unflatten(corner, {2, 2, 2});
    for (int a = 0; a < 3; ++a) index[a] *= size[a] - 1;
    all[corner] = point(index);
  }
  return all;
}

Box Grid::box() const {
  Box bounds;
  for (const Vec3& corner : corners()) bounds.include(corner);
  return bounds;
}

Grid centred_grid(const Box& box, const Size3& size, const Vec3& spacing) {
  Grid grid{{}, spacing, size};
  for (int a = 0; a < 3; ++a) {
    grid.origin[a] = (box.low[a] + box.high[a] - spacing[a] * static_cast<double>(size[a] - 1)) / 2;
  }
  return grid;
}

Grid grid_round(const Box& box, const Vec3& spacing, double margin) {
  Grid grid{{}, spacing, {}};
  Vec3 size;
  for (int a = 0; a < 3; ++a) {
    grid.origin[a] = box.low[a] - margin;
    size[a] = std::ceil((box.side(a) + 2 * margin) / spacing[a]) + 1;
  }
  check_size(size);
  for (int a = 0; a < 3; ++a) grid.size[a] = static_cast<std::size_t>(size[a]);
  return grid;
}

void check_grid(const Grid& grid) {
  check_size({double(grid.size[0]), double(grid.size[1]), double(grid.size[2])});
  constexpr double kFar = limits::kCoordinate;
  const Box allowed{{-kFar, -kFar, -kFar}, {kFar, kFar, kFar}};
  if (!allowed.contains(grid.box().low) || !allowed.contains(grid.box().high)) {
    fail("the grid reaches more than {:g} Å from zero", kFar);
  }
}

}  // namespace darkfield
