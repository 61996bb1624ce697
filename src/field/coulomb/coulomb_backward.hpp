// The gradient of a loss with respect to atoms, from its gradient with respect to their potential.
#pragma once

#include <vector>

#include "field/coulomb/electric_field.hpp"
#include "field/coulomb/potential.hpp"

namespace darkfield {

// A pair law is symmetric, so this is a sum the other way round: each target acts as a charge the
// size of its gradient. Their potential at an atom is the gradient for its charge, and their force
// on it is minus the gradient for its position. The targets count as fixed.
class CoulombBackward {
 public:
  // The method and the tolerance are for the charges; positions always take the direct sum.
  CoulombBackward(Method method, double tolerance, Observer& observer)
      : potential_(method, tolerance, observer) {
    potential_.skip_checks();  // at a minimum the gradient is 0
  }

  // `upstream` has a value for each target. `by_charge` gets one for each atom and `by_position`
  // three, per Å; either may be empty.
  void compute(Scheduler& scheduler, const PotentialProblem& forward,
               std::span<const float> upstream, std::span<float> by_charge,
               std::span<float> by_position);

  bool used_fast() const { return potential_.used_fast(); }

 private:
  Potential potential_;
  ElectricField field_;
  Atoms sources_;
  Targets at_atoms_;
};

}  // namespace darkfield
