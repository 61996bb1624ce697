// The penalty that keeps poorly determined charges small.
#pragma once

#include <cmath>
#include <vector>

namespace darkfield {

// The sum over charges q of strength (√(q² + width²) - width); or with targets, of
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

}  // namespace darkfield
