// What follows from a problem's impulses, in float64 on the host.
#pragma once

#include <span>
#include <vector>

#include "contacts/constraints.hpp"

namespace darkfield {

// FCLib's residual of a cone shrinks as friction grows or as bodies get lighter, however fast they
// sink into each other. So each contact also has Alart and Curnier's residual, which is a velocity
// whatever the friction and the mass, and which may be this many times the tolerance.
inline constexpr double kVelocityAllowance = 20;
// Above this friction, or this 1/W_nn, FCLib's residual magnifies rounding, so the sweeps do not
// steer by it. kernels/contacts/constraint_rows.cl repeats all three numbers.
inline constexpr double kHighFriction = 10, kHighMass = 1e9;

struct ConstraintAnswer {
  std::vector<double> r;  // each row's impulse
  std::vector<double> u;  // each row's velocity
  std::vector<double> v;  // six numbers a body
  // The length of the residual over `error_unit`. For cones the first is FCLib's measure, and the
  // second has each impulse times its W_nn, so that no unit of mass enters. Rows have only that.
  double error = 0;
  double scaled_error = 0;
  // What a backend measures. It is `error`, but with each contact's velocity residual over
  // kVelocityAllowance where that is larger, and with the whole of it where friction or mass is
  // high.
  double steering_error = 0;
};

// Of a bounded row or a contact, as speeds.
struct VelocityResidual {
  double now = 0;
  double cold = 0;   // at a cold start
  double terms = 0;  // the size of what cancels in `now`, and so of its rounding
};

// For cones, the length of the free velocities. For bounded rows, that of the residual at a cold
// start, which leaves out whatever the bounds excuse. It is 1 in place of zero.
double error_unit(const ConstraintProblem& problem);

// Moves impulses into their bounds or cones.
void make_feasible(const ConstraintProblem& problem, std::span<double> r);

// Jᵀ r, for each body.
std::vector<Vec6> body_impulses(const ConstraintProblem& problem, std::span<const double> r);

// `unit` is the problem's error_unit.
ConstraintAnswer answer_for(const ConstraintProblem& problem, double unit, std::vector<double> r);

std::vector<VelocityResidual> velocity_residuals(const ConstraintProblem& problem,
                                                 const ConstraintAnswer& answer);

}  // namespace darkfield
