#include "field/polynomial.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <utility>

namespace darkfield {
namespace {

struct QuadratureNode {
  double x, weight;
};

// The roots of the Legendre polynomial, by Newton's method.
std::array<QuadratureNode, 24> gauss_legendre() {
  std::array<QuadratureNode, 24> nodes{};
  const auto n = static_cast<double>(nodes.size());
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    double x = std::cos(std::numbers::pi * (static_cast<double>(i) + 0.75) / (n + 0.5)), slope = 0;
    for (int step = 0; step < 6; ++step) {
      double value = 1, lower = 0;
      for (int k = 1; k <= n; ++k)
        lower = std::exchange(value, ((2 * k - 1) * x * value - (k - 1) * lower) / k);
      slope = n * (x * value - lower) / (x * x - 1);
      x -= value / slope;
    }
    nodes[i] = {x, 2 / ((1 - x * x) * slope * slope)};
  }
  return nodes;
}

}  // namespace

std::vector<double> chebyshev_series(const RealFunction& function, int degree) {
  const int nodes = std::max(32, degree + 10);
  std::vector<double> series(degree + 1);
  for (int i = 0; i < nodes; ++i) {
    const double x = std::cos(std::numbers::pi * (i + 0.5) / nodes), value = function(x);
    double term = 1, lower = x;  // T(-1) = T(1) starts the recurrence
    for (int n = 0; n <= degree; ++n) {
      series[n] += value * term * (n == 0 ? 1.0 : 2.0) / nodes;
      lower = std::exchange(term, 2 * x * term - lower);
    }
  }
  return series;
}

std::vector<double> in_powers(std::span<const double> series) {
  std::vector<double> powers(series.size()), term(series.size() + 1), lower(series.size() + 1);
  term[0] = lower[1] = 1;
  for (const double weight : series) {
    for (std::size_t k = 0; k < powers.size(); ++k) powers[k] += weight * term[k];
    for (std::size_t k = 0; k < term.size(); ++k)
      lower[k] = (k > 0 ? 2 * term[k - 1] : 0) - lower[k];
    term.swap(lower);
  }
  return powers;
}

double integral(const RealFunction& function, double from, double to) {
  static const auto nodes = gauss_legendre();
  double sum = 0;
  for (const auto& [x, weight] : nodes) sum += weight * function(std::lerp(from, to, (x + 1) / 2));
  return sum * (to - from) / 2;
}

}  // namespace darkfield
