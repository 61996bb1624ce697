// The potential of one charge as a function of distance.
#pragma once

#include <algorithm>
#include <cmath>

#include "field/polynomial.hpp"

namespace darkfield {

// A pair closer than 1e-4 Å adds nothing. The test is on the softened distance.
inline constexpr double kTouchingSquared = 1e-8;
// A target within 1e-10 Å of an atom is that atom. The test is on the unsoftened distance.
inline constexpr double kSelfSquared = 1e-20;

// Kernels take a smeared law as 1 / r where β²r² exceeds this, which errs by 2e-8. Within it, they
// take erf(βr) / βr as a polynomial in 2 β²r² / kSmearedReach - 1.
inline constexpr double kSmearedReach = 16;
inline constexpr int kSmearedDegree = 20;

inline const std::vector<double>& smeared_powers() {
  static const std::vector<double> powers = fit_powers(
      [](double x) {
        const double r = std::sqrt(kSmearedReach * (x + 1) / 2);
        return std::erf(r) / r;
      },
      kSmearedDegree);
  return powers;
}

// scale exp(-kappa s) / s, or / s² if `squared`, where s² = r² + softening².
struct PairLaw {
  double scale = 1;
  bool squared = false;
  double kappa = 0;      // 1/Å
  double softening = 0;  // Å
  // For scattered targets that are the atoms: a softened or smeared law would let each feel its own
  // charge.
  bool skips_self = false;
  // The standard deviation of Gaussian charges, in Å, which makes the law scale erf(βr) / r. It
  // goes with no screening, softening or square.
  double smearing = 0;

  bool screened() const { return kappa > 0; }
  bool smeared() const { return smearing > 0; }
  double beta_squared() const { return smeared() ? 0.5 / (smearing * smearing) : 0; }

  // A pair whose unsoftened squared distance is under this adds nothing.
  double ignored_squared() const {
    const double touching = smeared() ? 0 : kTouchingSquared - softening * softening;
    return std::max(touching, skips_self ? kSelfSquared : 0);
  }

  // The slope is -dV/dr / r: times the offset from the charge, it gives the field.
  ValueAndSlope at(double r2) const {
    if (r2 < ignored_squared()) return {};
    if (const double b2 = beta_squared(); b2 > 0 && b2 * r2 < kSmearedReach) {
      const auto [value, slope] = horner(smeared_powers(), 2 * b2 * r2 / kSmearedReach - 1);
      const double factor = scale * std::sqrt(b2);
      return {factor * value, -4 * b2 / kSmearedReach * factor * slope};
    }
    const double s = std::sqrt(r2 + softening * softening), inverse = 1 / s;
    const double value =
        scale * (screened() ? std::exp(-kappa * s) : 1) * (squared ? inverse * inverse : inverse);
    return {value, value * inverse * ((squared ? 2 : 1) * inverse + kappa)};
  }
  double operator()(double r2) const { return at(r2).value; }
  double slope(double r2) const { return at(r2).slope; }

  // The potential of a unit charge at r = 0, regardless of `skips_self`.
  double at_source() const { return PairLaw{scale, squared, kappa, softening, false, smearing}(0); }

  bool operator==(const PairLaw&) const = default;
};

}  // namespace darkfield
