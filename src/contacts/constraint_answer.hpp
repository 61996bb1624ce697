// The velocities and errors that follow from a problem's impulses, in float64 on the host.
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
  // The residual's 2-norm over `error_unit`. For cones `error` is FCLib's measure, and
  // `scaled_error` has each impulse times its W_nn, so no unit of mass enters. For rows they are
  // equal.
  double error = 0;
  double scaled_error = 0;
  // The error that a backend's stopping test sees: `error`, with each contact's term raised to its
  // velocity residual divided by kVelocityAllowance, or undivided where friction or mass is high.
  double steering_error = 0;
};

// The residual of one bounded row or contact, in units of velocity.
struct VelocityResidual {
  double now = 0;
  double cold = 0;   // at a cold start
  double terms = 0;  // the size of what cancels in `now`, and so of its rounding
};

// The norm that errors are relative to. For cones it is that of the free velocities; for bounded
// rows, that of the projected residual at a cold start. Zero is replaced by 1.
double error_unit(const ConstraintProblem& problem);

// Projects impulses onto their bounds or cones.
void make_feasible(const ConstraintProblem& problem, std::span<double> r);

// Jᵀ r, for each body.
std::vector<Vec6> body_impulses(const ConstraintProblem& problem, std::span<const double> r);

// `unit` is the problem's error_unit.
ConstraintAnswer answer_for(const ConstraintProblem& problem, double unit, std::vector<double> r);

std::vector<VelocityResidual> velocity_residuals(const ConstraintProblem& problem,
                                                 const ConstraintAnswer& answer);

// An island is a connected component of rows, joined by bodies, friction indices or blocks of W.
// A norm over the whole problem can hide a small or slow island, or one contact of a large one, so
// each island must also meet the tolerance on its own scale.
struct LaggingIslands {
  // The maximum over islands of the largest velocity residual, relative to that at a cold start.
  double error = 0;
  std::vector<std::uint32_t> rows;  // of the islands that are over the limit, ascending
  // For each of `rows`, a power of two that makes its island's speeds about 1.
  std::vector<double> scales;
};

LaggingIslands find_lagging(const ConstraintProblem& problem, const ConstraintAnswer& answer,
                            double limit);

// The subproblem of the lagging islands, with each one's velocities and impulses scaled.
ConstraintProblem islands_alone(const ConstraintProblem& problem, const LaggingIslands& lagging);

}  // namespace darkfield
