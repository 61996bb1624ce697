// Projected Gauss-Seidel on a batch of constraint problems. Each gets the answer, bit for bit, that
// it would get alone.
#pragma once

#include <algorithm>
#include <optional>
#include <span>
#include <vector>

#include "base/observer.hpp"
#include "contacts/constraint_answer.hpp"
#include "device/task.hpp"

namespace darkfield {

// What updating a row costs, in evaluations of the direct sum.
inline constexpr double kEvaluationsPerUpdate = 40;

struct PgsSettings {
  // In the order of the choices of precision=. The first is float64 where the device has it.
  enum class Precision { automatic, float64, float32 };

  double tolerance = 1e-8;
  std::size_t sweeps = 100'000;  // the cap
  // Above 0 and under 2. If unset it is 1.3 for rows and 1 for cones, and changes on a stall.
  std::optional<double> relaxation = {};
  bool momentum = true;  // Nesterov extrapolation at each check; doubles only
  Precision precision = Precision::automatic;
  Observer* observer = nullptr;  // for warnings
};

struct PgsInput {
  const ConstraintProblem& problem;
  std::span<const double> start = {};  // an impulse for each row; empty for a cold start
};

// The answer is the best that any check found.
struct PgsResult : ConstraintAnswer {
  struct Check {
    std::size_t sweeps;
    double error;  // the backend's steering error; for floats, at least the host's best
  };

  // Whether `error` is within the tolerance, and `velocity_error` within velocity_limit.
  bool converged = false;
  double velocity_error = 0;  // the steering error, or the worst island's once `error` has passed
  std::size_t sweeps = 0;
  std::size_t colours = 0;
  bool in_doubles = true;
  std::vector<Check> history;
};

// The limit on velocity_error. The allowance stops at 0.05, since a body that keeps a twentieth of
// its free fall is not at rest.
inline double velocity_limit(double tolerance) {
  return std::max(tolerance, std::min(kVelocityAllowance * tolerance, 0.05));
}

// A fault in a problem, a start or the settings is an Error.
std::vector<PgsResult> solve_constraints(Scheduler& scheduler, std::span<const PgsInput> inputs,
                                         const PgsSettings& settings);

}  // namespace darkfield
