#include "fit/solver/least_squares.hpp"

#include <cblas.h>

#include <eigen3/Eigen/Cholesky>

#include "base/threads.hpp"
#include "device/cpu/blas_tasks.hpp"

namespace darkfield {
namespace {

// The partition of the points is fixed, so the sums are bitwise the same on any number of threads.
constexpr std::size_t kMostParts = 8, kBlock = 256;

// The upper triangle of DᵀD, where a row of D is each site's unit potential at a point, and then
// the reference there.
std::vector<double> gram_matrix(const PairLaw& law, std::span<const Vec3> sites,
                                std::span<const Vec3> points, std::span<const double> values) {
  const std::size_t width = sites.size() + 1;
  const bool plain = !law.squared && !law.screened() && law.softening == 0;
  std::vector<double> gram(width * width), rows(kBlock * width);
  for (std::size_t first = 0; first < points.size(); first += kBlock) {
    const std::size_t count = std::min(kBlock, points.size() - first);
    for (std::size_t p = 0; p < count; ++p) {
      double* row = &rows[p * width];
      for (std::size_t i = 0; i < sites.size(); ++i) {
        const double r2 = distance_squared(sites[i], points[first + p]);
        row[i] = plain && r2 >= kTouchingSquared ? law.scale / std::sqrt(r2) : law(r2);
      }
      row[sites.size()] = values[first + p];
    }
    cblas_dsyrk(CblasRowMajor, CblasUpper, CblasTrans, width, count, 1, rows.data(), width, 1,
                gram.data(), width);
  }
  return gram;
}

using Eigen::MatrixXd;
using Eigen::VectorXd;
using Solutions = ConstraintSet::Solutions;

// Zᵀ A Z: the normal matrix in the null space of the constraints.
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

// Line search: the fraction of `step` to take, at most 1. Near the minimum the loss is lost in
// rounding, so this bisects on its slope, which is monotonic.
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

// Damped Newton iteration with Cholesky solves. It stops with `determined` false at a Hessian whose
// reciprocal condition number is under `least_rcond`.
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
    // In an ill-conditioned problem the steps never get that small, but the Newton decrement
    // stalls.
    const double gain = move.dot(downhill);
    result.converged = largest < kSettled ||
                       (gain < kRounding * equations.reference_squares() && gain > last_gain / 2);
    last_gain = gain;
  }
  return result;
}

}  // namespace

NormalEquations::NormalEquations(std::size_t charges)
    : matrix_(charges * charges), right_(charges) {}

void NormalEquations::add(const PairLaw& law, std::span<const Vec3> sites, std::size_t first,
                          std::span<const Vec3> points, std::span<const double> values,
                          double weight) {
  constexpr std::size_t kPairsPerPart = 200'000;
  const std::size_t n = sites.size();
  const std::size_t parts =
      std::clamp<std::size_t>(n * points.size() / kPairsPerPart, 1, kMostParts);
  std::vector<std::vector<double>> grams(parts);
  for_each_blas_task(parts, thread_count(), [&](std::size_t part) {
    const std::size_t start = points.size() * part / parts;
    const std::size_t count = points.size() * (part + 1) / parts - start;
    grams[part] =
        gram_matrix(law, sites, points.subspan(start, count), values.subspan(start, count));
  });
  for (const std::vector<double>& gram : grams) {
    const auto at = [&](std::size_t i, std::size_t j) {
      return weight * gram[std::min(i, j) * (n + 1) + std::max(i, j)];
    };
    for (std::size_t i = 0; i < n; ++i) {
      for (std::size_t j = 0; j < n; ++j) matrix_[(first + i) * size() + first + j] += at(i, j);
      right_[first + i] += at(i, n);
    }
    reference_squares_ += at(n, n);
  }
  points_ += points.size();
  weights_ += weight * static_cast<double>(points.size());
}

std::vector<double> NormalEquations::times(std::span<const double> charges) const {
  std::vector<double> product(size());
  for (std::size_t i = 0; i < size(); ++i)
    product[i] = dot(charges, {&matrix_[i * size()], size()});
  return product;
}

std::vector<double> NormalEquations::gradient(std::span<const double> charges) const {
  std::vector<double> slope = times(charges);
  for (std::size_t i = 0; i < size(); ++i) slope[i] -= right_[i];
  return slope;
}

double NormalEquations::relative_error(std::span<const double> charges) const {
  const std::vector<double> slope = gradient(charges);
  double squares = reference_squares_;
  for (std::size_t i = 0; i < size(); ++i) squares += charges[i] * (slope[i] - right_[i]);
  return std::sqrt(std::max(squares, 0.0) / reference_squares_);
}

double NormalEquations::bytes(std::size_t charges) {
  const auto width = static_cast<double>(charges + 1);
  return sizeof(double) * width * ((kMostParts + 1) * width + kMostParts * kBlock);
}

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
