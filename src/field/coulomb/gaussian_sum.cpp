#include "field/coulomb/gaussian_sum.hpp"

#include <cmath>
#include <numbers>

namespace darkfield {
namespace {

using std::numbers::pi;

// The weight of exp(-t² s²) in the integral over t that gives the law.
double density(const PairLaw& law, double t) {
  const double screening = law.kappa / (2 * t);
  if (law.squared) return 2 * t * std::erfc(screening);
  return 2 * std::numbers::inv_sqrtpi * std::exp(-screening * screening);
}

// The least-squares filter that undoes one spreading and one interpolation, at frequency k.
double deconvolution(double k, int order) {
  if (k == 0) return 1;
  // The square of the B-spline's transform, at k and at its aliases.
  const auto power = [&](int alias) {
    const double sinc = std::sin(k / 2) / (k / 2 + pi * alias);
    double value = 1;
    for (int i = 0; i < order; ++i) value *= sinc * sinc;
    return value;
  };
  const double total = power(-2) + power(-1) + power(0) + power(1);
  return power(0) / (total * total);
}

}  // namespace

std::vector<Gaussian> gaussian_sum(const PairLaw& law, double narrowest, int per_octave,
                                   double longest) {
  constexpr double kFlat = 0.1;  // t times the longest distance
  constexpr int kTailOctaves = 40;
  const double log_step = std::numbers::ln2 / per_octave;
  const auto node = [&](std::size_t j) {
    const double t = narrowest * std::exp(-log_step * static_cast<double>(j));
    return Gaussian{t, density(law, t) * t * log_step};
  };

  std::vector<Gaussian> terms;
  while (node(terms.size()).t * longest >= kFlat) terms.push_back(node(terms.size()));
  // The remaining, nearly flat terms merge into one with the same value and curvature at s = 0.
  double weight = 0, curvature = 0;
  for (int j = 0; j < kTailOctaves * per_octave; ++j) {
    const Gaussian term = node(terms.size() + j);
    weight += term.weight;
    curvature += term.weight * term.t * term.t;
  }
  if (curvature > 0) terms.push_back({std::sqrt(curvature / weight), weight});
  return terms;
}

// The inverse Fourier transform of Gaussian times filter, by the trapezoid rule. That makes the
// result periodic, so the period is chosen long enough to avoid aliasing.
MeshGaussian::MeshGaussian(double t, int order, double cut) {
  constexpr double kGone = 6;           // exp(-36) is below a double's rounding
  constexpr double kRingingSteps = 24;  // how far the filter can carry a narrow Gaussian
  const double half_period = std::ceil(kGone / t + kRingingSteps);
  frequency_step_ = pi / half_period;
  const double last = std::min(half_period, std::ceil(2 * kGone * t / frequency_step_));
  for (int i = 0; i <= last; ++i) {
    const double k = i * frequency_step_;
    const double end_weight = i == 0 || i == half_period ? 0.5 : 1;
    spectrum_.push_back(end_weight * std::exp(-k * k / (4 * t * t)) * deconvolution(k, order) *
                        std::sqrt(pi) / (t * half_period));
  }

  reach_ = static_cast<std::int64_t>(std::sqrt(-std::log(cut)) / t);
  const double least = cut * (*this)(0);
  const auto limit = reach_ + static_cast<std::int64_t>(kRingingSteps);
  while (reach_ < limit && std::abs((*this)(reach_ + 1)) + std::abs((*this)(reach_ + 2)) > least) {
    ++reach_;
  }
}

// Clenshaw's recurrence for the cosine series.
double MeshGaussian::operator()(std::int64_t distance) const {
  const double cosine = std::cos(frequency_step_ * static_cast<double>(distance));
  double next = 0, after = 0;
  for (std::size_t i = spectrum_.size() - 1; i > 0; --i) {
    const double value = spectrum_[i] + 2 * cosine * next - after;
    after = next;
    next = value;
  }
  return spectrum_[0] + cosine * next - after;
}

}  // namespace darkfield
