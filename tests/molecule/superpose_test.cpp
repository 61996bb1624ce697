#include <cmath>
#include <vector>

#include "molecule/pose.hpp"
#include "support/files.hpp"

namespace darkfield::test {
namespace {

// The first three are in a line, and the first four in a plane.
std::vector<Vec3> shape() {
  return {{0, 0, 0}, {1, 1, 0}, {3, 3, 0}, {2, -1, 0}, {1, 2, 4}, {-3, 0, 1}};
}

std::vector<Vec3> fitted(std::vector<Vec3> positions, std::size_t count) {
  const std::vector<Vec3> reference = shape();
  const Pose pose =
      superposition(std::span(positions).first(count), std::span(reference).first(count));
  for (Vec3& position : positions) position = pose.posed(position);
  return positions;
}

TEST(Superpose, UndoesARigidMove) {
  for (const double angle : {0.0, 0.7, std::acos(-1.0)}) {
    std::vector<Vec3> moved = shape();
    const double c = std::cos(angle), s = std::sin(angle);
    for (Vec3& p : moved) p = {p[2] + 1e4, c * p[0] - s * p[1] - 7, s * p[0] + c * p[1]};
    for (std::size_t count = 1; count <= 6; ++count) {
      const std::vector<Vec3> result = fitted(moved, count);
      for (std::size_t i = 0; i < (count > 3 ? 6 : count); ++i) {
        EXPECT_LT(distance_squared(result[i], shape()[i]), 1e-18) << count << " atoms";
      }
      EXPECT_NEAR(distance_squared(result[4], result[5]), 29, 1e-9);
    }
  }
}

TEST(Superpose, AnOpenTurnIsNotMade) {
  for (const std::size_t count : {1, 2, 3}) {
    EXPECT_LT(distance_squared(fitted(shape(), count)[4], shape()[4]), 1e-18);
  }
}

TEST(Superpose, NeverMirrors) {
  std::vector<Vec3> mirrored = shape();
  for (Vec3& p : mirrored) p[2] = -p[2];
  EXPECT_LT(distance_squared(fitted(mirrored, 4)[4], {1, 2, -4}), 1e-18);
  const std::vector<Vec3> result = fitted(mirrored, 6);
  double error = 0;
  for (std::size_t i = 0; i < 6; ++i) error += distance_squared(result[i], shape()[i]);
  EXPECT_GT(error, 1);
  EXPECT_ERROR(fitted(shape(), 0), "cannot superpose 0 atoms");
}

}  // namespace
}  // namespace darkfield::test
