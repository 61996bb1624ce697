// All that a fit of charges needs from any number of points, in float64.
#pragma once

#include <span>
#include <vector>

#include "base/geometry.hpp"
#include "field/pair_law.hpp"

namespace darkfield {

// The squared error of charges q is q·matrix·q - 2 right·q + reference_squares.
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

  // Of half the squared error.
  std::vector<double> gradient(std::span<const double> charges) const;
  std::vector<double> times(std::span<const double> charges) const;
  // RMS error over RMS reference.
  double relative_error(std::span<const double> charges) const;

  // What it holds and works in.
  static double bytes(std::size_t charges);

 private:
  std::vector<double> matrix_;
  std::vector<double> right_;
  double reference_squares_ = 0;
  double weights_ = 0;  // summed over the points
  std::size_t points_ = 0;
};

}  // namespace darkfield
