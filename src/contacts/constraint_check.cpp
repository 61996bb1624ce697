#include "contacts/constraint_check.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/geometry.hpp"
#include "base/readable.hpp"
#include "base/threads.hpp"
#include "contacts/limits.hpp"

namespace darkfield {
namespace {

using Cause = std::optional<std::string>;

Cause range_fault(std::string_view what, std::span<const double> values) {
  for (const double value : values) {
    if (std::abs(value) <= limits::kConstraintValue) continue;
    if (std::isnan(value)) return fmt::format("NaN in {}", what);
    return fmt::format("{:g} in {} is beyond ±{:g}", value, what, limits::kConstraintValue);
  }
  return std::nullopt;
}

Cause shape_fault(const ConstraintProblem& problem) {
  const std::size_t size = problem.size(), contacts = problem.friction.size();
  if (std::max(size, problem.bodies.size()) > limits::kConstraintRows) {
    return fmt::format("a problem may have at most {} rows or bodies", limits::kConstraintRows);
  }
  if (problem.has_cones() && size != 3 * contacts) {
    return fmt::format("{} contacts need {} rows, not {}", contacts, 3 * contacts, size);
  }
  const BlockMatrix& w = problem.w;
  if (problem.has_matrix() &&
      (w.starts.size() != contacts + 1 || w.starts[0] != 0 || !std::ranges::is_sorted(w.starts) ||
       w.starts.back() != w.columns.size() || w.blocks.size() != w.columns.size())) {
    return fmt::format("W is not compressed rows of blocks for {} contacts", contacts);
  }
  for (std::size_t i = 0; i < problem.bodies.size(); ++i) {
    Cause cause = range_fault("the mass", problem.bodies[i].root);
    if (!cause) cause = range_fault("the velocity", problem.bodies[i].velocity);
    if (cause) return fmt::format("body {}: {}", i, *cause);
  }
  return std::nullopt;
}

Cause bounds_fault(const Row& row, std::size_t index, std::size_t count) {
  if (std::isnan(row.lo) || std::isnan(row.hi)) return "NaN in the bounds";
  if (row.normal != kNoRow) {
    if (row.normal < 0 || static_cast<std::size_t>(row.normal) >= count) {
      return fmt::format("the friction index {} is out of range; the problem has {}", row.normal,
                         counted(count, "row"));
    }
    if (static_cast<std::size_t>(row.normal) == index) return "the friction index is its own row";
    if (row.hi < 0) return fmt::format("negative friction: hi is {:g}", row.hi);
  }
  if (row.lo > row.hi) return fmt::format("lo ({:g}) is above hi ({:g})", row.lo, row.hi);
  if (row.lo > limits::kConstraintValue || row.hi < -limits::kConstraintValue) {
    return fmt::format("the bounds {:g} to {:g} leave no finite impulse", row.lo, row.hi);
  }
  return std::nullopt;
}

Cause body_row_fault(const ConstraintProblem& problem, std::size_t i) {
  const Row& row = problem.rows[i];
  for (const int side : {0, 1}) {
    if (row.body[side] < kWorld || row.body[side] >= std::ssize(problem.bodies)) {
      return fmt::format("the body index {} is out of range; the problem has {} {}", row.body[side],
                         problem.bodies.size(), problem.bodies.size() == 1 ? "body" : "bodies");
    }
    if (Cause cause = range_fault("the Jacobian", row.jacobian[side])) return cause;
  }
  if (row.body[0] == row.body[1] && row.body[0] != kWorld) {
    return fmt::format("it joins body {} to itself", row.body[0]);
  }
  if (Cause cause = range_fault("the target", {&row.target, 1})) return cause;
  if (Cause cause = range_fault("cfm", {&row.cfm, 1})) return cause;
  if (row.cfm < 0) return fmt::format("negative cfm: {:g}", row.cfm);
  if (!problem.has_cones()) return bounds_fault(row, i, problem.size());
  if (row.cfm != 0) return "a row of a cone takes no cfm";
  if (row.body != problem.rows[i - i % 3].body) return "its bodies differ from its normal's";
  return std::nullopt;
}

Cause matrix_row_fault(const ConstraintProblem& problem, std::size_t i) {
  const BlockMatrix& w = problem.w;
  for (std::size_t at = w.starts[i / 3]; at < w.starts[i / 3 + 1]; ++at) {
    if (w.columns[at] >= problem.friction.size()) {
      return fmt::format("W's block index {} is out of range", w.columns[at]);
    }
    if (Cause cause = range_fault("W", {&w.blocks[at][3 * (i % 3)], 3})) return cause;
  }
  return range_fault("q", {&problem.q[i], 1});
}

Cause row_fault(const ConstraintProblem& problem, std::size_t i) {
  if (problem.has_cones() && i % 3 == 0) {
    const double mu = problem.friction[i / 3];
    if (Cause cause = range_fault("mu", {&mu, 1})) return cause;
    if (mu < 0) return fmt::format("negative friction: mu is {:g}", mu);
  }
  if (Cause cause = (problem.has_matrix() ? matrix_row_fault : body_row_fault)(problem, i)) {
    return cause;
  }
  const double diagonal = problem.diagonal(i);
  if (diagonal < 0) return fmt::format("negative diagonal: {:g}", diagonal);
  if (diagonal < 1 / limits::kConstraintValue) return "zero diagonal: its impulse moves nothing";
  return range_fault("the diagonal", {&diagonal, 1});
}

Cause float_fault(const ConstraintProblem& problem, std::size_t i, double start) {
  constexpr double kMost = 1e30;  // leaves headroom for sums
  const double diagonal = problem.diagonal(i), velocity = problem.free_velocity(i);
  const std::array<std::pair<const char*, double>, 6> values{
      {{"the free velocity", velocity},
       {"the diagonal", diagonal},
       {"the diagonal's inverse", 1 / diagonal},
       {"the impulse that would stop it", velocity / diagonal},
       {"the starting impulse", start},
       {"mu", problem.has_cones() ? problem.friction[i / 3] : 0}}};
  for (const auto& [what, value] : values) {
    if (std::abs(value) <= kMost) continue;
    return fmt::format("{} is {:g}, beyond the ±{:g} that single precision takes", what, value,
                       kMost);
  }
  return std::nullopt;
}

template <class Test>
std::optional<ConstraintFault> first_row_fault(const ConstraintProblem& problem, const Test& test) {
  std::vector<std::optional<ConstraintFault>> faults(ceil_div(problem.size(), kWorthThreads));
  parallel_for(faults.size(), [&](std::size_t part) {
    const std::size_t end = std::min(problem.size(), (part + 1) * kWorthThreads);
    for (std::size_t i = part * kWorthThreads; i < end && !faults[part]; ++i) {
      const Cause cause = test(i);
      if (!cause) continue;
      const std::string contact = problem.has_cones() ? fmt::format(" (contact {})", i / 3) : "";
      faults[part] = {fmt::format("row {}{}: {}", i, contact, *cause), i};
    }
  });
  for (const auto& fault : faults) {
    if (fault) return fault;
  }
  return std::nullopt;
}

}  // namespace

std::optional<ConstraintFault> find_fault(const ConstraintProblem& problem) {
  if (const Cause cause = shape_fault(problem)) return ConstraintFault{*cause};
  return first_row_fault(problem, [&](std::size_t i) { return row_fault(problem, i); });
}

std::optional<ConstraintFault> find_float_fault(const ConstraintProblem& problem,
                                                std::span<const double> start) {
  return first_row_fault(problem, [&](std::size_t i) { return float_fault(problem, i, start[i]); });
}

std::optional<ConstraintFault> find_start_fault(std::size_t rows, std::span<const double> start) {
  if (start.size() != rows) {
    return ConstraintFault{
        fmt::format("the warm start has {} impulses for {} rows", start.size(), rows)};
  }
  for (std::size_t i = 0; i < rows; ++i) {
    if (const Cause cause = range_fault("the warm start", start.subspan(i, 1))) {
      return ConstraintFault{fmt::format("row {}: {}", i, *cause), i};
    }
  }
  return std::nullopt;
}

}  // namespace darkfield
