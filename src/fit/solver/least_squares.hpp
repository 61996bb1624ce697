// Restrained least squares under exact constraints, by Newton's method in float64.
#pragma once

#include "fit/solver/constraints.hpp"
#include "fit/solver/normal_equations.hpp"
#include "fit/solver/restraint.hpp"

namespace darkfield {

struct LeastSquares {
  std::vector<double> charges;
  std::size_t iterations = 0;
  bool converged = false;
  // False if some combination of charges changes the error by no more than rounding does. A faint
  // restraint on all of them then keeps it small.
  bool determined = true;
};

LeastSquares solve_least_squares(const NormalEquations& equations, const ConstraintSet& constraints,
                                 const Restraint& restraint);

}  // namespace darkfield
