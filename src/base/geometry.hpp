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
using Matrix3 = std::array<Vec3, 3>;  // by rows

inline constexpr Matrix3 kIdentity{{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};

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

// The dot product of each row with `a`.
inline Vec3 times(const Matrix3& rows, const Vec3& a) {
  return {dot(rows[0], a), dot(rows[1], a), dot(rows[2], a)};
}

// The sum of the rows, each times its weight.
inline Vec3 times(const Vec3& weights, const Matrix3& rows) {
  return moved(moved(moved({}, rows[0], weights[0]), rows[1], weights[1]), rows[2], weights[2]);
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

// Point (i, j, k) lies at origin + i step(0) + j step(1) + k step(2). Values have k fastest.
struct Grid {
  Vec3 origin{};
  Vec3 spacing{};
  Size3 size{};
  Matrix3 axes = kIdentity;  // unit vectors

  // Whether the axes are x, y and z.
  bool is_axis_aligned() const { return axes == kIdentity; }
  Vec3 step(int axis) const { return moved({}, axes[axis], spacing[axis]); }
  std::size_t count() const { return volume(size); }
  Vec3 point(const Size3& index) const {
    Vec3 result = origin;
    for (int a = 0; a < 3; ++a)
      result = moved(result, axes[a], spacing[a] * static_cast<double>(index[a]));
    return result;
  }
  Vec3 point(std::size_t flat) const { return point(unflatten(flat, size)); }
  std::array<Vec3, 8> corners() const;
  Box box() const;
  bool operator==(const Grid&) const = default;
};

Grid centred_grid(const Box& box, const Size3& size, const Vec3& spacing);
// The first point lies `margin` below the box, and the last at least as far above it.
// Like check_grid, it throws an Error for a grid that exceeds the limits.
Grid grid_round(const Box& box, const Vec3& spacing, double margin);
void check_grid(const Grid& grid);

}  // namespace darkfield
