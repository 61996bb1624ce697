// Refusing a potential or a fit that cannot be right, by the charges that come out.
#pragma once

#include "fit/solver/least_squares.hpp"
#include "fit/system.hpp"

namespace darkfield {

// The unrestrained, unconstrained fit. The charges of its buried atoms mean little, but its total
// and the charges of exposed atoms are well determined.
class FreeFit {
 public:
  // Refuses a potential that is not of these atoms, in these units and with this sign.
  FreeFit(const FitSystem& system, const NormalEquations& equations);

  const std::vector<double>& charges() const { return charges_; }
  // The first molecule's total charge, rounded. Refuses one that is far from an integer.
  double whole_total() const;
  // Refuses `charges` whose total is not the potential's.
  void check_totals(const std::vector<double>& charges) const;

 private:
  void check_polarity(const Species& species, double relative_error) const;

  const FitSystem& system_;
  std::vector<double> charges_;
};

// Refuses absurd charges, and a relative RMS error above `most` unless the potential is weak.
// `mean_square` is the potential's, in atomic units.
void check_fitted(const FitSystem& system, const std::vector<double>& charges,
                  double relative_error, double mean_square, double most, std::string_view advice);

}  // namespace darkfield
