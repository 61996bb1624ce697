#include "support/reference.hpp"

#include <algorithm>
#include <cmath>

namespace darkfield::test {

double relative_error(const Atoms& atoms, const PairLaw& law, const Targets& targets,
                      std::span<const float> values, double clearance, std::size_t most) {
  if (!std::ranges::all_of(values, [](float v) { return std::isfinite(v); })) return Box::kInfinity;
  // Golden-ratio sampling does not alias with a grid's rows.
  const std::size_t count = targets.count(), taken = std::min(count, most);
  double error = 0, potential = 0;
#pragma omp parallel for reduction(+ : error, potential)
  for (std::size_t n = 0; n < taken; ++n) {
    const std::size_t i =
        taken == count ? n : std::size_t(std::fmod(n * 0.6180339887, 1.0) * count);
    const Vec3 point = targets.point(i);
    const auto is_close = [&](const Vec3& atom) {
      return distance_squared(atom, point) < clearance * clearance;
    };
    if (std::ranges::any_of(atoms.positions, is_close)) continue;
    const double expected = reference_potential(atoms, law, point);
    error += std::pow(values[i] - expected, 2);
    potential += expected * expected;
  }
  return std::sqrt(error / potential);
}

Atoms shifted(Atoms atoms, const Vec3& by) {
  for (Vec3& position : atoms.positions) {
    for (int a = 0; a < 3; ++a) position[a] += by[a];
  }
  return atoms;
}

}  // namespace darkfield::test
