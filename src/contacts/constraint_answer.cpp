#include "contacts/constraint_answer.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/geometry.hpp"
#include "base/threads.hpp"

namespace darkfield {
namespace {

// A parallel sum of term(i), in an order that does not depend on the number of threads.
template <class Term>
double sum_over(std::size_t count, const Term& term) {
  std::vector<double> sums(ceil_div(count, kWorthThreads));
  parallel_for(sums.size(), [&](std::size_t part) {
    const std::size_t end = std::min(count, (part + 1) * kWorthThreads);
    double sum = 0;
    for (std::size_t i = part * kWorthThreads; i < end; ++i) sum += term(i);
    sums[part] = sum;
  });
  return std::accumulate(sums.begin(), sums.end(), 0.0);
}

double length(double x, double y) {
  return std::sqrt(x * x + y * y);
}

std::pair<double, double> bounds(const Row& row, std::span<const double> r) {
  if (row.normal == kNoRow) return {row.lo, row.hi};
  const double most = r[row.normal] == 0 ? 0 : std::abs(row.hi * r[row.normal]);
  return {-most, most};
}

// FCLib's natural-map residual s r − P(s r − û), squared. A huge μ that stands for "no slip" would
// amplify the rounding of u without bound, so there a slip at the rounding level of `unit` is zero.
double cone_residual(const double* r, const double* u, double mu, double s, double unit) {
  constexpr double kNoSlip = 1e6, kRounding = 1e-14;
  const double speed = length(u[1], u[2]);
  if (mu > kNoSlip && speed > 0 && speed <= kRounding * unit)
    return cone_residual(r, Vec3{u[0], 0, 0}.data(), mu, s, unit);
  const Vec3 shifted{u[0] + mu * speed, u[1], u[2]};
  const Vec3 z{s * r[0] - shifted[0], s * r[1] - shifted[1], s * r[2] - shifted[2]};
  const double slip = length(z[1], z[2]);
  if (z[0] >= 0 && slip <= mu * z[0]) return distance_squared(shifted, {});
  const double normal = std::max((z[0] + mu * slip) / (1 + mu * mu), 0.0);
  const double shrink = slip > 0 ? mu * normal / slip : 0;
  return distance_squared({s * r[0], s * r[1], s * r[2]}, {normal, shrink * z[1], shrink * z[2]});
}

// The square of Alart and Curnier's residual, where `s` is the contact's W_nn. It is at least the
// square of the speed at which the bodies sink into each other.
double velocity_residual(const double* r, const double* u, double mu, double s) {
  const double normal = std::min(s * r[0], u[0]), radius = mu * std::max(s * r[0] - u[0], 0.0);
  const double z[2]{s * r[1] - u[1], s * r[2] - u[2]}, slip = length(z[0], z[1]);
  if (slip <= radius) return distance_squared({normal, u[1], u[2]}, {});
  return distance_squared({normal, s * r[1], s * r[2]},
                          {0, radius / slip * z[0], radius / slip * z[1]});
}

double row_velocity(const ConstraintProblem& problem, const ConstraintAnswer& answer,
                    std::size_t i) {
  double sum = 0;
  if (problem.has_matrix()) {
    const BlockMatrix& w = problem.w;
    for (std::size_t at = w.starts[i / 3]; at < w.starts[i / 3 + 1]; ++at) {
      const double* r = &answer.r[std::size_t{3} * w.columns[at]];
      for (int k = 0; k < 3; ++k) sum += w.blocks[at][3 * (i % 3) + k] * r[k];
    }
    return sum + problem.q[i];
  }
  const Row& row = problem.rows[i];
  for (const int side : {0, 1}) {
    if (row.body[side] == kWorld) continue;
    const double* v = &answer.v[std::size_t{6} * row.body[side]];
    for (int k = 0; k < 6; ++k) sum += row.jacobian[side][k] * v[k];
  }
  return sum + row.cfm * answer.r[i] - row.target;
}

// The projected residual of row `i`: its velocity `u`, less what an active bound allows.
double row_residual(const ConstraintProblem& problem, std::span<const double> r, std::size_t i,
                    double u, double diagonal) {
  const auto [lo, hi] = bounds(problem.rows[i], r);
  if (lo == hi && r[i] == lo) return 0;
  return std::clamp(u, diagonal * (r[i] - hi), diagonal * (r[i] - lo));
}

std::vector<double> body_velocities(const ConstraintProblem& problem, std::span<const double> r) {
  std::vector<double> v(6 * problem.bodies.size());
  const std::vector<Vec6> impulses = body_impulses(problem, r);
  for (std::size_t b = 0; b < impulses.size(); ++b) {
    std::ranges::copy(problem.bodies[b].velocity_after(impulses[b]), &v[6 * b]);
  }
  return v;
}

// The sum of the magnitudes of the terms in row `i`'s velocity.
double velocity_terms(const ConstraintProblem& problem, const ConstraintAnswer& answer,
                      std::size_t i) {
  if (problem.has_matrix()) return std::abs(problem.q[i]);
  const Row& row = problem.rows[i];
  double terms = std::abs(row.target);
  for (const int side : {0, 1}) {
    if (row.body[side] == kWorld) continue;
    const double* v = &answer.v[std::size_t{6} * row.body[side]];
    for (int k = 0; k < 6; ++k) terms += std::abs(row.jacobian[side][k] * v[k]);
  }
  return terms;
}

// Zero impulses, projected to be feasible. The u of the result is left empty.
ConstraintAnswer cold_start(const ConstraintProblem& problem) {
  ConstraintAnswer cold{std::vector<double>(problem.size()), {}, {}};
  make_feasible(problem, cold.r);
  cold.v = body_velocities(problem, cold.r);
  return cold;
}

// The squared residual at a cold start. A velocity whose terms cancel is mostly rounding, so a row
// with no active bound counts for at least a small fraction of those terms.
double cold_squares(const ConstraintProblem& problem) {
  constexpr double kShare = 1e-6;
  const ConstraintAnswer cold = cold_start(problem);
  return sum_over(problem.size(), [&](std::size_t i) {
    const double u = row_velocity(problem, cold, i),
                 residual = row_residual(problem, cold.r, i, u, problem.diagonal(i));
    const double terms = velocity_terms(problem, cold, i);
    const double least = std::abs(u - residual) <= kShare * terms ? kShare * terms : 0;
    return std::max(residual * residual, least * least);
  });
}

}  // namespace

double error_unit(const ConstraintProblem& problem) {
  const auto free_square = [&](std::size_t i) {
    const double velocity = problem.free_velocity(i);
    return velocity * velocity;
  };
  const double squares =
      problem.has_cones() ? sum_over(problem.size(), free_square) : cold_squares(problem);
  return squares > 0 ? std::sqrt(squares) : 1;
}

void make_feasible(const ConstraintProblem& problem, std::span<double> r) {
  if (problem.has_cones()) {
    for (std::size_t i = 0; i < r.size(); i += 3) {
      r[i] = std::max(r[i], 0.0);
      const double radius = problem.friction[i / 3] * r[i], slip = length(r[i + 1], r[i + 2]);
      for (const int k : {1, 2}) r[i + k] *= slip > radius ? radius / slip : 1;
    }
    return;
  }
  for (const bool friction : {false, true}) {
    for (std::size_t i = 0; i < r.size(); ++i) {
      if ((problem.rows[i].normal != kNoRow) != friction) continue;
      const auto [lo, hi] = bounds(problem.rows[i], r);
      r[i] = std::clamp(r[i], lo, hi);
    }
  }
}

std::vector<Vec6> body_impulses(const ConstraintProblem& problem, std::span<const double> r) {
  std::vector<Vec6> sums(problem.bodies.size());
  if (problem.has_matrix()) return sums;
  for (std::size_t i = 0; i < r.size(); ++i) {
    if (r[i] == 0) continue;
    const Row& row = problem.rows[i];
    for (const int side : {0, 1}) {
      if (row.body[side] == kWorld) continue;
      for (int k = 0; k < 6; ++k) sums[row.body[side]][k] += row.jacobian[side][k] * r[i];
    }
  }
  return sums;
}

ConstraintAnswer answer_for(const ConstraintProblem& problem, double unit, std::vector<double> r) {
  ConstraintAnswer answer{std::move(r), std::vector<double>(problem.size()), {}};
  answer.v = body_velocities(problem, answer.r);
  const auto error = [&](std::size_t count, const auto& square) {
    return std::sqrt(sum_over(count, square)) / unit;
  };
  if (!problem.has_cones()) {
    answer.error = answer.scaled_error = answer.steering_error =
        error(problem.size(), [&](std::size_t i) {
          answer.u[i] = row_velocity(problem, answer, i);
          const double residual =
              row_residual(problem, answer.r, i, answer.u[i], problem.diagonal(i));
          return residual * residual;
        });
    return answer;
  }
  const std::size_t contacts = problem.friction.size();
  std::vector<double> scaled(contacts), steering(contacts);
  answer.error = error(contacts, [&](std::size_t c) {
    for (std::size_t i = 3 * c; i < 3 * c + 3; ++i) answer.u[i] = row_velocity(problem, answer, i);
    const double *own = &answer.r[3 * c], *u = &answer.u[3 * c];
    const double mu = problem.friction[c], diagonal = problem.diagonal(3 * c);
    const double square = cone_residual(own, u, mu, 1, unit);
    const double velocity = velocity_residual(own, u, mu, diagonal);
    scaled[c] = cone_residual(own, u, mu, diagonal, unit);
    steering[c] = mu > kHighFriction || diagonal < 1 / kHighMass
                      ? velocity
                      : std::max(square, velocity / (kVelocityAllowance * kVelocityAllowance));
    return square;
  });
  answer.scaled_error = error(contacts, [&](std::size_t c) { return scaled[c]; });
  answer.steering_error = error(contacts, [&](std::size_t c) { return steering[c]; });
  return answer;
}

std::vector<VelocityResidual> velocity_residuals(const ConstraintProblem& problem,
                                                 const ConstraintAnswer& answer) {
  const ConstraintAnswer cold = cold_start(problem);
  const std::size_t rows_each = problem.has_cones() ? 3 : 1;
  std::vector<VelocityResidual> residuals(problem.size() / rows_each);
  sum_over(residuals.size(), [&](std::size_t index) {
    auto& [now, at_first, terms] = residuals[index];
    const std::size_t first = index * rows_each;
    const double diagonal = problem.diagonal(first);
    Vec3 cold_u{};
    for (std::size_t k = 0; k < rows_each; ++k) {
      cold_u[k] =
          problem.has_matrix() ? problem.q[first + k] : row_velocity(problem, cold, first + k);
      terms += diagonal * std::abs(answer.r[first + k]);
    }
    if (problem.has_cones()) {
      const double mu = problem.friction[index];
      now = std::sqrt(velocity_residual(&answer.r[first], &answer.u[first], mu, diagonal));
      at_first = std::sqrt(velocity_residual(&cold.r[first], cold_u.data(), mu, diagonal));
    } else {
      now = std::abs(row_residual(problem, answer.r, first, answer.u[first], diagonal));
      at_first = std::abs(row_residual(problem, cold.r, first, cold_u[0], diagonal));
    }
    // A row with no residual contributes no rounding, however large its velocity.
    if (now > 0) terms += velocity_terms(problem, cold, first);
    return 0;
  });
  return residuals;
}

}  // namespace darkfield
