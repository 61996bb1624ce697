// Minus the gradient of the potential at every target, by the direct sum.
#pragma once

#include <span>

#include "device/task.hpp"
#include "field/coulomb/fast_plan.hpp"

namespace darkfield {

class ElectricField final : private Task {
 public:
  // `values` gets x, y and z for each target, in the law's units per Å.
  void compute(Scheduler& scheduler, const PotentialProblem& problem, std::span<float> values);

  // In evaluations of the direct sum on a grid.
  static double cost(const PotentialProblem& problem, const BackendInfo& info);

 private:
  class FieldWorker;

  std::size_t units() const override { return problem_->targets.count(); }
  std::string_view activity() const override { return "field"; }
  bool can_be_shared() const override { return true; }
  void exchange(Ranks& ranks, int owner, Range share) override {
    ranks.broadcast(owner, values_.subspan(3 * share.first, 3 * share.count));
  }
  std::unique_ptr<Worker> bind(Backend& backend) override;

  // The run in progress. Workers upload the atoms again when `round_` changes.
  const PotentialProblem* problem_ = nullptr;
  std::span<float> values_;
  std::size_t round_ = 0;
};

}  // namespace darkfield
