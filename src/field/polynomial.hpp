// Polynomial approximation and quadrature, on the interval from -1 to 1.
#pragma once

#include <functional>
#include <span>
#include <vector>

namespace darkfield {

using RealFunction = std::function<double(double)>;

// The first degree + 1 terms of the function's Chebyshev series.
std::vector<double> chebyshev_series(const RealFunction& function, int degree);
// The same polynomial's coefficients of 1, x, x² and so on.
std::vector<double> in_powers(std::span<const double> series);

inline std::vector<double> fit_powers(const RealFunction& function, int degree) {
  return in_powers(chebyshev_series(function, degree));
}

struct ValueAndSlope {
  double value = 0;
  double slope = 0;
};

inline ValueAndSlope horner(std::span<const double> powers, double x) {
  ValueAndSlope sum;
  for (std::size_t k = powers.size(); k-- > 0;)
    sum = {sum.value * x + powers[k], sum.slope * x + sum.value};
  return sum;
}

// By the 24-point Gauss-Legendre rule, so the function must be smooth.
double integral(const RealFunction& function, double from, double to);

}  // namespace darkfield
