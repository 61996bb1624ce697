#include "field/near_field.hpp"

namespace darkfield {
namespace {

// Changes the series as little as possible so that the near field and its slope end at zero. A jump
// at the cutoff is as large for a tight dipole that straddles it as for a whole charge.
void close_at_cutoff(const PairLaw& law, double cutoff, int degree, std::vector<double>& series) {
  const ValueAndSlope edge =
      PairLaw{1, law.squared, law.kappa, 0, false, law.smearing}.at(cutoff * cutoff);
  double jump = edge.value, kink = -edge.slope * cutoff * cutoff / 4;
  double ones = 0, squares = 0, fourths = 0;
  for (int n = 0; n <= degree; ++n) {
    // At 1, T(n) is 1 and its slope is n².
    jump += series[n];
    kink += series[n] * n * n;
    ones += 1;
    squares += n * n;
    fourths += n * n * n * n;
  }
  const double determinant = ones * fourths - squares * squares;
  const double constant = (fourths * jump - squares * kink) / determinant;
  const double growth = (ones * kink - squares * jump) / determinant;
  for (int n = 0; n <= degree; ++n) series[n] -= constant + growth * n * n;
}

}  // namespace

NearField fit_near_field(const PairLaw& law, const RealFunction& far, double cutoff, int degree) {
  std::vector<double> series =
      chebyshev_series([&](double x) { return -far(cutoff * cutoff * (x + 1) / 2); }, degree);
  close_at_cutoff(law, cutoff, degree, series);
  NearField near{law, cutoff, degree};
  std::ranges::copy(in_powers(series), near.coefficients.begin());
  return near;
}

}  // namespace darkfield
