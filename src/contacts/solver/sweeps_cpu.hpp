// The CPU's constraint solver. contacts/solver/sweep_plan.hpp and sweep_terms.hpp describe the
// data.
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

// Updates each row of the packs once.
void relax_packs(const SweepData<float>& data, Range packs, double relaxation);
void relax_packs(const SweepData<double>& data, Range packs, double relaxation);

// The sum of the squares of their residuals, each times `scale`.
double measure_packs(const SweepData<float>& data, Range packs, double scale);
double measure_packs(const SweepData<double>& data, Range packs, double scale);

}  // namespace darkfield::cpu
