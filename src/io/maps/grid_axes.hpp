// Grids by their three step vectors, which need not lie along x, y and z.
#pragma once

#include <vector>

#include "base/cell.hpp"

namespace darkfield {

// A step may stray from a direction by this share of its length through rounding alone.
inline constexpr double kAxisRounding = 2e-6;

inline Matrix3 steps_of(const Grid& grid) {
  return {grid.step(0), grid.step(1), grid.step(2)};
}

// times(this, point - grid.origin) gives a point's fractional indices.
inline Matrix3 index_matrix(const Grid& grid) {
  return Cell{steps_of(grid)}.reciprocal();
}

// Drops the parts of each step that are mere rounding, so that an axis-aligned grid is exactly so.
inline Grid grid_of_steps(const Vec3& origin, Matrix3 steps, const Size3& size) {
  Grid grid{origin, {}, size};
  for (int a = 0; a < 3; ++a) {
    const double noise = kAxisRounding * length_of(steps[a]);
    for (double& part : steps[a]) part = std::abs(part) <= noise ? 0 : part;
    grid.spacing[a] = std::hypot(std::hypot(steps[a][0], steps[a][1]), steps[a][2]);
    for (int x = 0; x < 3; ++x) grid.axes[a][x] = steps[a][x] / grid.spacing[a];
  }
  return grid;
}

// Whether a lies along +x, b in the xy plane toward +y, and c toward +z. Lengths and angles imply
// this orientation.
inline bool has_standard_orientation(const Matrix3& edges) {
  for (int a = 0; a < 3; ++a) {
    for (int x = a + 1; x < 3; ++x) {
      if (std::abs(edges[a][x]) > kAxisRounding * length_of(edges[a])) return false;
    }
    if (!(edges[a][a] > 0)) return false;
  }
  return true;
}

// How a map's values repeat in space.
struct MapPeriod {
  std::vector<Vec3> edges;  // three, or a slab's two, or none
  Vec3 corner{};            // where they start

  MapPeriod() = default;
  MapPeriod(Boundary boundary, const Cell& cell, const Vec3& start) : corner(start) {
    if (boundary == Boundary::open) return;
    edges.assign(cell.edges.begin(), cell.edges.end() - (boundary == Boundary::slab ? 1 : 0));
  }

  Boundary boundary() const {
    if (edges.empty()) return Boundary::open;
    return edges.size() == 2 ? Boundary::slab : Boundary::periodic;
  }
  // There must be edges. A slab's third is its unit normal.
  Cell cell() const {
    return edges.size() == 3 ? Cell{{edges[0], edges[1], edges[2]}}
                             : Cell::slab(edges[0], edges[1]);
  }
};

}  // namespace darkfield
