// The CPU's constraint solver. sweep_plan.hpp describes the data.
#pragma once

#include "contacts/solver/constraint_ops.hpp"

namespace darkfield::cpu {

inline constexpr std::size_t kPackLanes = 8;

template <class Real>
struct SweepData {
  const SweepPlan& plan;
  const Real* terms;
  const Real* blocks;
  Real* impulses;
  Real* states;
};

// Updates each row of the packs once, with `factor` as the relaxation. With `measure`, it instead
// returns the sum of the squares of their residuals, each times `factor`.
double visit_packs(const SweepData<float>& data, Range packs, double factor, bool measure);
double visit_packs(const SweepData<double>& data, Range packs, double factor, bool measure);

}  // namespace darkfield::cpu
