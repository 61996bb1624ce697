// Ewald's splitting of a pair law into a near field and a sum of waves.
//
// The screening charge is a Kaiser-Bessel window, not a Gaussian. It ends exactly at the cutoff,
// and for the same error its spectrum is half as wide, which takes an eighth of the waves. The
// window is a close and simple stand-in for the prolate spheroidal one, which is the best of its
// kind.
#pragma once

#include <numbers>
#include <optional>

#include "field/near_field.hpp"
#include "field/periodic/bins.hpp"

namespace darkfield {

// I0(shape sqrt(1 - t²)), for t from -1 to 1.
double kaiser_window(double shape, double t);

// Waves longer than 2π / band are summed. A cutoff of 0 leaves all of a smeared law to the waves.
struct Reach {
  double cutoff = 0;  // Å
  double band = 0;    // 1/Å

  // The orders 0, 1, 2... that the band takes along each edge.
  Vec3 orders(const Cell& cell) const;
  bool operator==(const Reach&) const = default;
};

constexpr double ball(double radius) {
  return 4 * std::numbers::pi / 3 * radius * radius * radius;
}

// The cheapest reach whose error falls as exp(-shape), with a cutoff from `shortest` if that is
// allowed, up to `longest`. Cutoffs come from a ladder, so that like frames share one. There is
// none if every cost is infinite.
std::optional<Reach> choose_reach(const PairLaw& law, const Cell& cell, double shape,
                                  double shortest, double longest,
                                  const std::function<double(const Reach&)>& cost);

// The law's scale is left out.
struct Splitting {
  Splitting() = default;
  Splitting(const PairLaw& law, const Reach& its_reach, int degree);

  // Whether the near field adds anything.
  bool has_near_field() const { return reach.cutoff > 0 || near.law.skips_self; }

  Reach reach;
  NearField near;
  // A wave k has the weight 4π window(2 k² / band² - 1) exp(-blur k²) / (k² + κ²).
  std::array<double, kMaxNearDegree + 1> window{1};
  double blur = 0;
  // The weight at k = 0. Without screening it gives the whole potential a mean of zero.
  double uniform = 0;
};

// What the modes of a cell's charge are multiplied by.
struct Influence {
  Influence(const Splitting& its_splitting, const BinnedAtoms& atoms);

  const Splitting& splitting;
  Size3 orders;
  Matrix3 waves;  // 2π times the reciprocal edges, in local axes
  double factor;  // 4π / V
  double mean;    // the potential at k = 0
};

// A symmetric tensor in local axes: xx, yy, zz, xy, xz and yz.
using Symmetric = std::array<double, 6>;
// Adds `factor` times the tensor, turned out of the local axes.
void add_turned(const Symmetric& local, const LocalCell& cell, double factor, Matrix3& sum);

// Turns the modes of the charge into those of its potential, and returns their virial. Along each
// edge, the modes are the cosines of orders 0, 1, 2... and then the sines.
Symmetric apply_influence(const Influence& influence, float* modes);
Symmetric apply_influence(const Influence& influence, double* modes);

}  // namespace darkfield
