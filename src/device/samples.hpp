// Seeded inputs for checks and tests, and finite differences.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "base/geometry.hpp"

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

// Of upstream · forward(at), by central differences.
Values reference_gradient(const std::function<Values(const Values&)>& forward, Values at,
                          const Values& upstream);

}  // namespace darkfield::selftest
