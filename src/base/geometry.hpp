// Points, boxes and regular grids. Lengths are in Å.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <limits>
#include <span>

namespace darkfield {

using Vec3 = std::array<double, 3>;
using Size3 = std::array<std::size_t, 3>;

inline double dot(const Vec3& a, const Vec3& b) {
  return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

inline Vec3 cross(const Vec3& a, const Vec3& b) {
  return {a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]};
}

inline Vec3 difference(const Vec3& a, const Vec3& b) {
  return {a[0] - b[0], a[1] - b[1], a[2] - b[2]};
}

// a + factor * b
inline Vec3 moved(const Vec3& a, const Vec3& b, double factor) {
  return {a[0] + factor * b[0], a[1] + factor * b[1], a[2] + factor * b[2]};
}

inline double length_of(const Vec3& a) {
  return std::sqrt(dot(a, a));
}

inline double distance_squared(const Vec3& a, const Vec3& b) {
  const double x = a[0] - b[0], y = a[1] - b[1], z = a[2] - b[2];
  return x * x + y * y + z * z;
}

// Point `i` of `count` spread evenly over a sphere, on a Fibonacci lattice.
Vec3 on_sphere(const Vec3& centre, double radius, std::size_t i, std::size_t count);

constexpr std::size_t volume(const Size3& size) {
  return size[0] * size[1] * size[2];
}

constexpr std::size_t ceil_div(std::size_t a, std::size_t b) {
  return (a + b - 1) / b;
}

constexpr std::size_t round_up(std::size_t a, std::size_t multiple) {
  return ceil_div(a, multiple) * multiple;
}

// The indices of element `flat` of an array of `size`, z fastest.
constexpr Size3 unflatten(std::size_t flat, const Size3& size) {
  return {flat / (size[1] * size[2]), flat / size[2] % size[1], flat % size[2]};
}

constexpr std::size_t flatten(const Size3& index, const Size3& size) {
  return (index[0] * size[1] + index[1]) * size[2] + index[2];
}

// An axis-aligned box, empty until something is included.
struct Box {
  static constexpr double kInfinity = std::numeric_limits<double>::infinity();
  Vec3 low{kInfinity, kInfinity, kInfinity};
  Vec3 high{-kInfinity, -kInfinity, -kInfinity};

  void include(const Vec3& point) { include(Box{point, point}); }
  void include(const Box& other) {
    for (int a = 0; a < 3; ++a) {
      low[a] = std::min(low[a], other.low[a]);
      high[a] = std::max(high[a], other.high[a]);
    }
  }
  bool contains(const Vec3& point) const {
    for (int a = 0; a < 3; ++a) {
      if (point[a] < low[a] || point[a] > high[a]) return false;
    }
    return true;
  }
  double side(int axis) const { return high[axis] - low[axis]; }
  bool operator==(const Box&) const = default;
};

Box bounding_box(std::span<const Vec3> points);

// A periodic cell, as its three edge vectors a, b and c.
struct Cell {
  std::array<Vec3, 3> edges;

  // With a along x, and b in the xy plane. The cosines are those of α, β and γ.
  static Cell from_cosines(const Vec3& lengths, const Vec3& cosines);
  // An angle of 0 stands for 90°, as in files that give none.
  static Cell from_degrees(const Vec3& lengths, const Vec3& angles);
  Vec3 lengths() const;
  bool operator==(const Cell&) const = default;
};

// Point (i, j, k) lies at origin + spacing * (i, j, k). Values are stored with z fastest.
struct Grid {
  Vec3 origin{};
  Vec3 spacing{};
  Size3 size{};

  std::size_t count() const { return volume(size); }
  Vec3 point(const Size3& index) const {
    Vec3 result;
    for (int a = 0; a < 3; ++a) result[a] = origin[a] + spacing[a] * static_cast<double>(index[a]);
    return result;
  }
  Vec3 point(std::size_t flat) const { return point(unflatten(flat, size)); }
  Box box() const { return {origin, point(Size3{size[0] - 1, size[1] - 1, size[2] - 1})}; }
  bool operator==(const Grid&) const = default;
};

Grid centred_grid(const Box& box, const Size3& size, const Vec3& spacing);
// The first point lies `margin` below the box, and the last at least as far above it.
// Like check_grid, it throws an Error for a grid that exceeds the limits.
Grid grid_round(const Box& box, const Vec3& spacing, double margin);
void check_grid(const Grid& grid);

}  // namespace darkfield
