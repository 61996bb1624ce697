// The potential of one charge as a function of distance.
#pragma once

#include <algorithm>
#include <cmath>

namespace darkfield {

// A pair closer than 1e-4 Å adds nothing. The test is on the softened distance.
inline constexpr double kTouchingSquared = 1e-8;
// A target within 1e-10 Å of an atom is that atom. The test is on the unsoftened distance.
inline constexpr double kSelfSquared = 1e-20;

// scale exp(-kappa s) / s, or / s² if `squared`, where s² = r² + softening².
struct PairLaw {
  double scale = 1;
  bool squared = false;
  double kappa = 0;      // 1/Å
  double softening = 0;  // Å
  // For scattered targets that are the atoms: softening would let each feel its own charge.
  bool skips_self = false;
  // The standard deviation of Gaussian charges, in Å, which makes the law scale erf(r / √2σ) / r.
  // It goes with no screening, softening or square.
  double smearing = 0;

  bool screened() const { return kappa > 0; }

  // A pair whose unsoftened squared distance is under this adds nothing.
  double ignored_squared() const {
    return std::max(kTouchingSquared - softening * softening, skips_self ? kSelfSquared : 0);
  }

  double operator()(double r2) const {
    if (r2 < ignored_squared()) return 0;
    const double s2 = r2 + softening * softening;
    const double s = std::sqrt(s2);
    return scale * std::exp(-kappa * s) / (squared ? s2 : s);
  }

  // The potential of a unit charge at r = 0, regardless of `skips_self`.
  double at_source() const { return PairLaw{scale, squared, kappa, softening}(0); }

  bool operator==(const PairLaw&) const = default;
};

}  // namespace darkfield
