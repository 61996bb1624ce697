// Seeded inputs for checks and tests.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/atoms.hpp"

namespace darkfield::selftest {

using Values = std::vector<double>;

inline Values widened(std::span<const float> values) {
  return {values.begin(), values.end()};
}
inline std::vector<float> narrowed(const Values& values) {
  return {values.begin(), values.end()};
}

// From -1 to 1.
std::vector<float> random_floats(std::size_t count, std::uint64_t seed);
inline Values random_values(std::size_t count, std::uint64_t seed) {
  return widened(random_floats(count, seed));
}

std::vector<Vec3> random_points(std::size_t count, const Box& box, std::uint64_t seed);
// Charges from -0.6 to 0.7 e.
Atoms random_atoms(std::size_t count, const Box& box, std::uint64_t seed);

}  // namespace darkfield::selftest
