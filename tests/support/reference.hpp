// The self-test's float64 references and seeded inputs, and the error of a potential.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "field/checks.hpp"
#include "nn/reference.hpp"

namespace darkfield::test {

using namespace selftest;

// RMS error over RMS potential, at up to about `most` targets spread over all, leaving out those
// closer than `clearance` to an atom. Infinite if any value at all is not finite.
double relative_error(const Atoms& atoms, const PairLaw& law, const Targets& targets,
                      std::span<const float> values, double clearance = 0, std::size_t most = 1500);

Atoms shifted(Atoms atoms, const Vec3& by);

}  // namespace darkfield::test
