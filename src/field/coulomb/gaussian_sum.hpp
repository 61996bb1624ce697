// A pair law as a sum of Gaussians, and the part of it that the sum leaves out.
#pragma once

#include <cstdint>
#include <vector>

#include "field/pair_law.hpp"

namespace darkfield {

// weight exp(-t² s²), where s is the softened distance.
struct Gaussian {
  double t;
  double weight;
};

// Every law is an integral of exp(-t² s²) over t. The trapezoid rule in log t, with `per_octave`
// nodes each time t halves, converges geometrically: two are good to 2e-6 and three to 2e-9.
// Returns the nodes from t = `narrowest` down; those too wide to vary over `longest` Å become one.
// The law's scale and smearing are left out: the near field carries the smearing.
std::vector<Gaussian> gaussian_sum(const PairLaw& law, double narrowest, int per_octave,
                                   double longest);

// The 1D stencil for which B-spline spreading, convolution and interpolation together give
// exp(-t² x²), with x in mesh steps. Entries below `cut` times the central one count as zero.
class MeshGaussian {
 public:
  MeshGaussian(double t, int order, double cut);

  std::int64_t reach() const { return reach_; }
  double operator()(std::int64_t distance) const;

 private:
  double frequency_step_;
  std::vector<double> spectrum_;
  std::int64_t reach_;
};

}  // namespace darkfield
