// The self-test of potentials, and its float64 reference, which shares no code with a backend.
#pragma once

#include "base/atoms.hpp"
#include "device/trial.hpp"
#include "field/pair_law.hpp"
#include "field/targets.hpp"

namespace darkfield::selftest {

inline const Box kAtomBox{{-4, 2, -3}, {5, 9, 8}};
inline const Grid kCheckGrid{{-6.3, 0.7, -5.1}, {1.57, 1.53, 0.83}, {9, 7, 19}};
inline const std::array<PairLaw, 3> kCheckLaws{{{560}, {140, true, 0, 0.7}, {7, false, 0.127, 1}}};

// Charges from -0.6 to 0.7 e.
Atoms random_atoms(std::size_t count, const Box& box, std::uint64_t seed);

double reference_potential(const Atoms& atoms, const PairLaw& law, const Vec3& point);
Values potentials(const Atoms& atoms, const PairLaw& law, const Targets& targets);

std::vector<Check> field_checks();

}  // namespace darkfield::selftest
