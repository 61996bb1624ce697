#include "fit/solver/least_squares.hpp"

#include <eigen3/Eigen/Cholesky>

#include "fit/solver/dot.hpp"

namespace darkfield {
namespace {

using Eigen::MatrixXd;
using Eigen::VectorXd;
using Solutions = ConstraintSet::Solutions;

// The matrix of the error as a function of the free numbers.
MatrixXd reduced_matrix(const NormalEquations& equations, const Solutions& space) {
  MatrixXd reduced = MatrixXd::Zero(space.free, space.free);
  std::vector<double> half(space.free);
  for (std::size_t i = 0; i < equations.size(); ++i) {
    std::ranges::fill(half, 0);
    for (std::size_t j = 0; j < equations.size(); ++j) {
      for (const auto& [k, z] : space.rows[j]) half[k] += equations.matrix(i, j) * z;
    }
    for (const auto& [column, z] : space.rows[i]) {
      for (std::size_t k = 0; k < space.free; ++k) reduced(k, column) += half[k] * z;
    }
  }
  return reduced;
}

// The restraint, and ridge q² / 2 on every charge.
struct Penalty {
  const Restraint& restraint;
  double ridge;

  Restraint::Term operator()(std::size_t i, double q) const {
    const auto [value, slope, curvature] = restraint(i, q);
    return {value + ridge * q * q / 2, slope + ridge * q, curvature + ridge};
  }
};

// How far to go along `step`, at most all the way. Near the minimum the loss is lost in rounding,
// so this bisects its slope, which only rises.
double step_length(const NormalEquations& equations, const Penalty& penalty,
                   const std::vector<double>& charges, const std::vector<double>& step) {
  const double start = dot(equations.gradient(charges), step);
  const double rise = dot(equations.times(step), step);
  const auto slope = [&](double t) {
    double sum = start + t * rise;
    for (std::size_t i = 0; i < step.size(); ++i)
      sum += penalty(i, charges[i] + t * step[i]).slope * step[i];
    return sum;
  };
  if (slope(1) <= 0) return 1;
  double low = 0, high = 1;
  for (int halving = 0; halving < 40; ++halving) {
    const double middle = (low + high) / 2;
    (slope(middle) > 0 ? high : low) = middle;
  }
  return high;
}

// Gives up, as not determined, at a matrix whose reciprocal condition number is under
// `least_rcond`.
LeastSquares newton(const NormalEquations& equations, const Solutions& space,
                    const Penalty& penalty, double least_rcond) {
  constexpr std::size_t kMostIterations = 200;
  constexpr double kSettled = 1e-9;  // e
  constexpr double kRounding = 1e-14;
  double last_gain = std::numeric_limits<double>::infinity();
  LeastSquares result{space.offsets, 0, space.free == 0};
  std::vector<double>& charges = result.charges;
  const MatrixXd reduced = reduced_matrix(equations, space);
  Eigen::LLT<MatrixXd> factors;
  std::vector<double> step(charges.size());

  while (!result.converged && result.iterations++ < kMostIterations) {
    MatrixXd hessian = reduced;
    VectorXd downhill = VectorXd::Zero(space.free);
    const std::vector<double> gradient = equations.gradient(charges);
    for (std::size_t i = 0; i < charges.size(); ++i) {
      const Restraint::Term term = penalty(i, charges[i]);
      for (const auto& [k, z] : space.rows[i]) {
        downhill[k] -= (gradient[i] + term.slope) * z;
        for (const auto& [l, other] : space.rows[i]) hessian(l, k) += term.curvature * z * other;
      }
    }
    result.determined =
        factors.compute(hessian).info() == Eigen::Success && factors.rcond() >= least_rcond;
    if (!result.determined) break;
    const VectorXd move = factors.solve(downhill);
    for (std::size_t i = 0; i < charges.size(); ++i) {
      step[i] = 0;
      for (const auto& [k, z] : space.rows[i]) step[i] += z * move[k];
    }

    const double length = step_length(equations, penalty, charges, step);
    double largest = 0;
    for (std::size_t i = 0; i < charges.size(); ++i) {
      charges[i] += length * step[i];
      largest = std::max(largest, std::abs(step[i]));
    }
    // In a badly conditioned problem the steps never get that small, but they stop gaining.
    const double gain = move.dot(downhill);
    result.converged = largest < kSettled ||
                       (gain < kRounding * equations.reference_squares() && gain > last_gain / 2);
    last_gain = gain;
  }
  return result;
}

}  // namespace

LeastSquares solve_least_squares(const NormalEquations& equations, const ConstraintSet& constraints,
                                 const Restraint& restraint) {
  constexpr double kLeastRcond = 1e-14, kRidgeShare = 1e-12;
  const Solutions space = constraints.solutions();
  LeastSquares result = newton(equations, space, {restraint, 0}, kLeastRcond);
  if (result.determined) return result;
  double trace = 0;
  for (std::size_t i = 0; i < equations.size(); ++i) trace += equations.matrix(i, i);
  result = newton(equations, space, {restraint, kRidgeShare * trace}, 0);
  result.determined = false;
  return result;
}

}  // namespace darkfield
