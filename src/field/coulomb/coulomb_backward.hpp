// The gradient of a loss with respect to atoms, from its gradient with respect to their potential.
#pragma once

#include <vector>

#include "field/coulomb/potential.hpp"

namespace darkfield {

// The pair law is symmetric, so the adjoint is the same sum with atoms and targets swapped, each
// target's upstream gradient acting as a charge. The potential at an atom is then the gradient for
// its charge, and the force on it minus the gradient for its position. Targets are constants.
class CoulombBackward {
 public:
  CoulombBackward(Method method, double tolerance, Observer& observer)
      : potential_(method, tolerance, observer) {
    potential_.skip_checks();  // at a minimum the gradient is 0
  }

  // `upstream` has a value for each target. `by_charge` gets one for each atom and `by_position`
  // three, per Å; either may be empty.
  void compute(Scheduler& scheduler, const PotentialProblem& forward,
               std::span<const float> upstream, std::span<float> by_charge,
               std::span<float> by_position) {
    sources_.charges.assign(upstream.begin(), upstream.end());
    sources_.positions.resize(upstream.size());
    for (std::size_t i = 0; i < upstream.size(); ++i)
      sources_.positions[i] = forward.targets.point(i);
    at_atoms_.points = forward.atoms.positions;
    const PotentialProblem reverse{sources_, at_atoms_, forward.law};

    unwanted_.resize(by_charge.empty() ? forward.atoms.size() : 0);
    potential_.compute(scheduler, reverse,
                       {by_charge.empty() ? unwanted_ : by_charge, by_position});
    for (std::size_t i = 0; i < by_position.size(); ++i)
      by_position[i] = static_cast<float>(-forward.atoms.charges[i / 3] * by_position[i]);
  }

  bool used_fast() const { return potential_.used_fast(); }

 private:
  Potential potential_;
  std::vector<float> unwanted_;
  Atoms sources_;
  Targets at_atoms_;
};

}  // namespace darkfield
