// The self-test of potentials, and its float64 reference, which shares no code with a backend.
#pragma once

#include "base/atoms.hpp"
#include "device/trial.hpp"
#include "field/coulomb/potential_sum.hpp"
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

// The sum at the default tolerance as the backend first gives it, with no second try.
void sum_unchecked(Trial& trial, Method method, const PotentialProblem& problem,
                   const SumOutputs& out);

// Ewald's sum as textbooks have it, for a periodic problem without exclusions.
std::vector<ExactValue> reference_ewald(const PotentialProblem& problem);
void check_periodic_grids(Trial& trial);
void check_periodic_points(Trial& trial);
void check_periodic_exclusions(Trial& trial);

void check_pb_surface(Trial& trial);
void check_pb_equations(Trial& trial);
void check_pb_ion(Trial& trial);

std::vector<Check> field_checks();

}  // namespace darkfield::selftest
