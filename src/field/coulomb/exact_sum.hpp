// The direct sum in float64 on the host: the reference for an open sum, and its last fallback.
#pragma once

#include <span>
#include <vector>

#include "base/observer.hpp"
#include "field/problem.hpp"

namespace darkfield {

std::vector<ExactValue> exact_sum(const Atoms& atoms, const PairLaw& law,
                                  std::span<const Vec3> points, const Observer& observer = {},
                                  bool with_field = false);

}  // namespace darkfield
