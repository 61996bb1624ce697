// Finds the islands that have not converged, and extracts them as a problem of their own.
#include <cmath>

#include "base/disjoint_sets.hpp"
#include "contacts/constraint_answer.hpp"

namespace darkfield {
namespace {

DisjointSets join_rows(const ConstraintProblem& problem) {
  DisjointSets islands(problem.size());
  std::vector<std::int32_t> row_of_body(problem.bodies.size(), kNoRow);
  for (std::uint32_t i = 0; i < problem.size(); ++i) {
    if (problem.has_cones()) islands.join(i, i - i % 3);
    if (problem.has_matrix()) {
      if (i % 3 != 0) continue;
      for (std::size_t at = problem.w.starts[i / 3]; at < problem.w.starts[i / 3 + 1]; ++at)
        islands.join(i, 3 * problem.w.columns[at]);
      continue;
    }
    const Row& row = problem.rows[i];
    if (!problem.has_cones() && row.normal != kNoRow) islands.join(i, row.normal);
    for (const std::int32_t body : row.body) {
      if (body == kWorld) continue;
      if (row_of_body[body] == kNoRow) row_of_body[body] = static_cast<std::int32_t>(i);
      islands.join(i, row_of_body[body]);
    }
  }
  return islands;
}

}  // namespace

LaggingIslands find_lagging(const ConstraintProblem& problem, const ConstraintAnswer& answer,
                            double limit) {
  constexpr double kRounding = 1e-14;
  DisjointSets islands = join_rows(problem);
  const std::vector<VelocityResidual> residuals = velocity_residuals(problem, answer);
  const std::size_t rows_each = problem.has_cones() ? 3 : 1;
  std::vector<VelocityResidual> largest(residuals.size());
  for (std::size_t i = 0; i < residuals.size(); ++i) {
    auto& [now, cold, terms] = largest[islands.first(i * rows_each) / rows_each];
    now = std::max(now, residuals[i].now);
    cold = std::max(cold, residuals[i].cold);
    terms = std::max(terms, residuals[i].terms);
  }
  LaggingIslands lagging;
  for (std::uint32_t i = 0; i < problem.size(); ++i) {
    const auto& [now, cold, terms] = largest[islands.first(i) / rows_each];
    if (now <= kRounding * terms) continue;
    // An island that needs no impulses can still have been given some by a warm start.
    const double speed = cold > kRounding * terms ? cold : terms, error = now / speed;
    lagging.error = std::max(lagging.error, error);
    if (error <= limit) continue;
    lagging.rows.push_back(i);
    lagging.scales.push_back(std::ldexp(1.0, -std::ilogb(speed)));
  }
  return lagging;
}

ConstraintProblem islands_alone(const ConstraintProblem& problem, const LaggingIslands& lagging) {
  const std::vector<std::uint32_t>& rows = lagging.rows;
  const auto renumbered = [&](std::uint32_t row) {
    return static_cast<std::int32_t>(std::ranges::lower_bound(rows, row) - rows.begin());
  };
  ConstraintProblem part;
  part.form = problem.form;
  std::vector<std::int32_t> new_body(problem.bodies.size(), kWorld);
  for (std::size_t n = 0; n < rows.size(); ++n) {
    const std::uint32_t i = rows[n];
    const double scale = lagging.scales[n];
    if (problem.has_cones() && i % 3 == 0) part.friction.push_back(problem.friction[i / 3]);
    if (problem.has_matrix()) {
      part.q.push_back(scale * problem.q[i]);
      if (i % 3 != 0) continue;
      for (std::size_t at = problem.w.starts[i / 3]; at < problem.w.starts[i / 3 + 1]; ++at) {
        part.w.columns.push_back(renumbered(3 * problem.w.columns[at]) / 3);
        part.w.blocks.push_back(problem.w.blocks[at]);
      }
      part.w.starts.push_back(part.w.columns.size());
      continue;
    }
    Row& row = part.rows.emplace_back(problem.rows[i]);
    row.target *= scale;
    if (row.normal != kNoRow) {
      row.normal = renumbered(row.normal);
    } else {
      row.lo *= scale;
      row.hi *= scale;
    }
    for (std::int32_t& body : row.body) {
      if (body == kWorld) continue;
      if (new_body[body] == kWorld) {
        new_body[body] = static_cast<std::int32_t>(part.bodies.size());
        for (double& speed : part.bodies.emplace_back(problem.bodies[body]).velocity)
          speed *= scale;
      }
      body = new_body[body];
    }
  }
  return part;
}

}  // namespace darkfield
