// Restrained least squares under exact constraints, by Newton's method in float64.
#pragma once

#include <cmath>
#include <numeric>
#include <span>
#include <vector>

#include "base/geometry.hpp"
#include "field/pair_law.hpp"
#include "fit/solver/constraints.hpp"

namespace darkfield {

inline double dot(std::span<const double> a, std::span<const double> b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

// The normal equations of a charge fit, accumulated over any number of points. The squared error of
// charges q is q·matrix·q - 2 right·q + reference_squares.
class NormalEquations {
 public:
  explicit NormalEquations(std::size_t charges);

  // `sites` carry the charges from `first` on. Each point's squared error counts `weight` times.
  void add(const PairLaw& law, std::span<const Vec3> sites, std::size_t first,
           std::span<const Vec3> points, std::span<const double> values, double weight);

  std::size_t size() const { return right_.size(); }
  std::size_t points() const { return points_; }
  double matrix(std::size_t i, std::size_t j) const { return matrix_[i * size() + j]; }
  double reference_squares() const { return reference_squares_; }
  double mean_square() const { return reference_squares_ / weights_; }

  // The gradient of half the squared error.
  std::vector<double> gradient(std::span<const double> charges) const;
  std::vector<double> times(std::span<const double> charges) const;  // matrix · charges
  // RMS error over RMS reference.
  double relative_error(std::span<const double> charges) const;

  // Peak memory, with the scratch space of `add`.
  static double bytes(std::size_t charges);

 private:
  std::vector<double> matrix_;
  std::vector<double> right_;
  double reference_squares_ = 0;
  double weights_ = 0;  // summed over the points
  std::size_t points_ = 0;
};

// The penalty that keeps poorly determined charges small: RESP's hyperbolic one, the sum over
// charges q of strength (√(q² + width²) - width); or with targets the harmonic one, of
// strength (q - target)² / 2. It is added to half the squared error in atomic units.
struct Restraint {
  std::vector<double> strengths;
  double width = 0.1;
  std::vector<double> targets = {};

  struct Term {
    double value;
    double slope;
    double curvature;
  };

  Term operator()(std::size_t i, double q) const {
    const double a = strengths[i];
    if (!targets.empty()) return {a * std::pow(q - targets[i], 2) / 2, a * (q - targets[i]), a};
    const double s = std::sqrt(q * q + width * width);
    return {a * (s - width), a * q / s, a * width * width / (s * s * s)};
  }
};

struct LeastSquares {
  std::vector<double> charges;
  std::size_t iterations = 0;
  bool converged = false;
  // False if the problem is numerically rank deficient. A weak ridge term on all charges then keeps
  // the undetermined combinations small.
  bool determined = true;
};

LeastSquares solve_least_squares(const NormalEquations& equations, const ConstraintSet& constraints,
                                 const Restraint& restraint);

}  // namespace darkfield
