#include "field/ions/blocking.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "base/threads.hpp"
#include "device/task.hpp"

namespace darkfield {
namespace {

// The indices below `side` that lie closer than `reach` to `centre`, all in steps.
Range indices_within(std::size_t side, double centre, double reach) {
  const double first = std::max(std::floor(centre - reach) + 1, 0.0);
  const double end = std::min(std::ceil(centre + reach), static_cast<double>(side));
  if (end <= first) return {};
  return {static_cast<std::size_t>(first), static_cast<std::size_t>(end - first)};
}

}  // namespace

std::vector<Vec3> images_near(std::span<const Vec3> points, const Grid& grid,
                              const MapPeriod& period, double reach) {
  if (period.edges.empty()) return {points.begin(), points.end()};
  const Cell cell = period.cell();
  const Matrix3 to_fractions = cell.reciprocal();
  // No nearest image is farther along the periods than this.
  const auto [a, b, c] = cell.lengths();
  const double farthest = std::min(reach, (a + b + c) / 2);
  const Vec3 heights = cell.heights();
  const Vec3 margin{farthest / heights[0], farthest / heights[1], farthest / heights[2]};
  Box region;
  for (const Vec3& corner : grid.corners()) {
    for (const double sign : {-1.0, 1.0})
      region.include(moved(times(to_fractions, corner), margin, sign));
  }
  const auto repeats = static_cast<int>(period.edges.size());
  std::vector<Vec3> images;
  for (const Vec3& point : points) {
    visit_shifts_into(region, times(to_fractions, point), repeats, [&](const Vec3& shift) {
      images.push_back(moved(point, times(shift, cell.edges), 1));
    });
  }
  return images;
}

// A thread takes a plane at a time, and in each row the chord of each sphere.
void block_near(std::span<const Vec3> positions, const Grid& grid, const MapPeriod& period,
                double distance, std::span<std::uint8_t> blocked) {
  const Matrix3 to_index = index_matrix(grid);
  const auto index = [&](const Vec3& atom, int axis) {
    return dot(to_index[axis], difference(atom, grid.origin));
  };
  const auto plane_of = [&](const Vec3& atom) { return index(atom, 0); };
  const double planes = distance * length_of(to_index[0]) + 1;
  const double rows_across = distance * length_of(to_index[1]) + 1;
  std::vector<Vec3> atoms = images_near(positions, grid, period, distance);
  std::ranges::sort(atoms, {}, plane_of);
  parallel_for(grid.size[0], [&](std::size_t i) {
    auto atom = std::ranges::lower_bound(atoms, double(i) - planes, {}, plane_of);
    for (; atom != atoms.end() && plane_of(*atom) < double(i) + planes; ++atom) {
      const Range rows = indices_within(grid.size[1], index(*atom, 1), rows_across);
      for (std::size_t j = rows.first; j < rows.first + rows.count; ++j) {
        const Vec3 offset = difference(*atom, grid.point(Size3{i, j, 0}));
        const Vec3 across = cross(offset, grid.axes[2]);
        const double chord = distance * distance - dot(across, across);
        if (chord <= 0) continue;
        const Range run = indices_within(grid.size[2], dot(offset, grid.axes[2]) / grid.spacing[2],
                                         std::sqrt(chord) / grid.spacing[2]);
        std::memset(&blocked[flatten({i, j, run.first}, grid.size)], 1, run.count);
      }
    }
  });
}

double exclusion_radius(const Grid& grid, double ion_distance) {
  return std::max(ion_distance * (1 - 1e-6), std::ranges::min(grid.spacing) / 2);
}

}  // namespace darkfield
