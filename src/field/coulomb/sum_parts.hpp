// Splits a sum over a sparse system into clusters, each with its own plan.
//
// One mesh over a molecule and a stray atom must be coarse, and then nearly every pair is in the
// near field. Split, the molecule gets a fine mesh and the stray atom the direct sum.
#pragma once

#include <memory>
#include <vector>

#include "base/observer.hpp"
#include "field/coulomb/backend_sum.hpp"
#include "field/coulomb/potential_sum.hpp"

namespace darkfield {

struct PointSubset {
  std::vector<std::size_t> indices;  // among all the targets, rising
  std::vector<Vec3> points;
  Targets targets;  // over `points`
};

// Some of the atoms at some of the targets. Null stands for all of them.
struct SumPart {
  std::shared_ptr<const Atoms> atoms;
  std::shared_ptr<const PointSubset> points;
  std::optional<CostedPlan> plan = {};  // none for the direct sum
  double cost = 0;

  PotentialProblem of(const PotentialProblem& whole) const {
    return {atoms ? *atoms : whole.atoms, points ? points->targets : whole.targets, whole.law};
  }
  bool is_fast() const { return plan.has_value(); }
};

// Each pair of an atom and a target is in one part. A compact system is one part.
std::vector<SumPart> plan_parts(const PotentialProblem& problem, Method method, std::size_t grade,
                                const BackendInfo& backend, const Observer& observer);

// The parts of a sum on one backend, added up a piece of the targets at a time.
class SumOfParts final : public BackendSum {
 public:
  explicit SumOfParts(Backend& backend) : backend_(backend) {}

  void load(const PotentialProblem& problem, std::vector<SumPart> parts, const Observer& observer);
  std::size_t piece(Range remaining) const override;
  // Several parts are added on the host.
  const Array<float>* evaluate(Range piece, const Tick& tick,
                               const std::function<void()>& meanwhile,
                               const SumOutputs& out) override;

 private:
  Backend& backend_;
  std::vector<SumPart> parts_;
  std::vector<std::unique_ptr<PotentialSum>> sums_;
  HostArray<float> addend_;
};

}  // namespace darkfield
