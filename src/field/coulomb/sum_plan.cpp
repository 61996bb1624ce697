#include "field/coulomb/sum_plan.hpp"

namespace darkfield {

SumPlan::SumPlan(const PreparedSum& sum, Method method, std::size_t grade,
                 const BackendInfo& backend, const Observer& observer) {
  if (sum.in_cell()) {
    mesh = plan_mesh(sum.problem(), sum.binned(), grade, &backend);
  } else {
    parts = plan_parts(sum.problem(), method, grade, backend, observer);
  }
}

BackendSum& LoadedSum::load(const PotentialProblem& problem, const PreparedSum& sum,
                            const SumPlan& plan, const Observer& observer) {
  if (plan.mesh) {
    if (!periodic_) periodic_.emplace(backend_);
    periodic_->load(problem, sum.binned(), *plan.mesh);
    return *periodic_;
  }
  if (!open_) open_.emplace(backend_);
  open_->load(problem, plan.parts, observer);
  return *open_;
}

}  // namespace darkfield
