// The direct sum in float64 on the host: the yardstick for every other result, and the last resort.
#pragma once

#include <span>
#include <vector>

#include "base/atoms.hpp"
#include "base/observer.hpp"
#include "field/pair_law.hpp"

namespace darkfield {

struct ExactValue {
  double potential;
  double nearest_squared;  // the distance to the nearest atom, squared
};

std::vector<ExactValue> exact_sum(const Atoms& atoms, const PairLaw& law,
                                  std::span<const Vec3> points, const Observer& observer = {});

}  // namespace darkfield
