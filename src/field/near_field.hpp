// The short-range part of a pair law, which a mesh cannot carry.
#pragma once

#include <array>

#include "field/pair_law.hpp"

namespace darkfield {

inline constexpr int kMaxNearDegree = 15;

// Where s² < cutoff² it is the pair law plus a polynomial in 2 s² / cutoff² - 1, and beyond that
// zero. s is the softened distance. The law's scale is left out.
struct NearField {
  PairLaw law;
  double cutoff = 0;
  int degree = 0;
  std::array<double, kMaxNearDegree + 1> coefficients{};

  // For a law that skips the self pair: the term that cancels a unit charge's self-interaction
  // through the mesh. If the softening exceeds the cutoff, the mesh carries the whole law.
  double self_term() const {
    const double x = 2 * std::pow(law.softening / cutoff, 2) - 1;
    return x >= 1 ? -law.at_source() / law.scale : horner(coefficients, x).value;
  }
};

// What the law has beyond `far`, a smooth function of s² that meets it at the cutoff.
NearField fit_near_field(const PairLaw& law, const RealFunction& far, double cutoff, int degree);

}  // namespace darkfield
