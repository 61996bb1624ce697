// Holding each island of a constraint problem to the tolerance on its own scale.
//
// An island is a set of rows that no body, friction index or block of W joins to any other row. An
// error over the whole problem can hide a small or slow island, or one contact of a large one.
#pragma once

#include <vector>

#include "contacts/constraint_answer.hpp"

namespace darkfield {

struct LaggingIslands {
  // The most, of any island, of its largest velocity residual over the largest at a cold start.
  double error = 0;
  std::vector<std::uint32_t> rows;  // of the islands that are over the limit, rising
  // For each of `rows`, a power of two that makes its island's speeds about 1.
  std::vector<double> scales;
};

LaggingIslands find_lagging(const ConstraintProblem& problem, const ConstraintAnswer& answer,
                            double limit);

// The problem that has only those islands, with each one's velocities and impulses times its scale.
ConstraintProblem islands_alone(const ConstraintProblem& problem, const LaggingIslands& lagging);

}  // namespace darkfield
