#include "molecule/pose.hpp"

#include <algorithm>

namespace darkfield {
namespace {

using Matrix = std::array<Vec3, 3>;

void turn_rows(Matrix& matrix, int p, int q, double angle) {
  const Vec3 a = matrix[p], b = matrix[q];
  matrix[p] = moved(moved({}, a, std::cos(angle)), b, std::sin(angle));
  matrix[q] = moved(moved({}, b, std::cos(angle)), a, -std::sin(angle));
}

// Cyclic Jacobi iteration. Each rotation gives the earlier of two axes the greater variance, which
// sorts the eigenvectors.
Matrix eigenvectors(const Matrix& spread) {
  constexpr int kSweeps = 12;
  const double noise = 1e-9 * (spread[0][0] + spread[1][1] + spread[2][2]);
  const auto between = [&](const Vec3& a, const Vec3& b) {
    return dot(a, {dot(spread[0], b), dot(spread[1], b), dot(spread[2], b)});
  };
  Matrix axes = Pose().axes;
  for (int sweep = 0; sweep < kSweeps; ++sweep) {
    for (const auto& [p, q] : {std::pair{0, 1}, {0, 2}, {1, 2}}) {
      const double shared = between(axes[p], axes[q]);
      const double excess = between(axes[p], axes[p]) - between(axes[q], axes[q]);
      if (std::abs(shared) <= noise && excess >= -noise) continue;
      turn_rows(axes, p, q, std::atan2(2 * shared, excess) / 2);
    }
  }
  return axes;
}

Vec3 pointing_forward(const Vec3& axis) {
  const auto [least, greatest] = std::minmax({axis[0], axis[1], axis[2]});
  return moved({}, axis, greatest >= -least ? 1 : -1);
}

}  // namespace

Pose principal_pose(std::span<const Vec3> points) {
  Vec3 centre{};
  for (const Vec3& point : points) centre = moved(centre, point, 1.0 / points.size());
  Matrix spread{};
  for (const Vec3& point : points) {
    const Vec3 offset = moved(point, centre, -1);
    for (int a = 0; a < 3; ++a) spread[a] = moved(spread[a], offset, offset[a]);
  }
  const Matrix axes = eigenvectors(spread);
  const Vec3 x = pointing_forward(axes[0]), y = pointing_forward(axes[1]);
  return {centre, {x, y, cross(x, y)}};
}

}  // namespace darkfield
