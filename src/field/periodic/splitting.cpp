#include "field/periodic/splitting.hpp"

#include <numbers>

namespace darkfield {
namespace {

// The Fourier transform of kaiser_window at a frequency whose square may be negative.
double kaiser_spectrum(double shape, double squared_frequency) {
  const double x = std::sqrt(std::abs(shape * shape - squared_frequency)) + 1e-30;
  return 2 * (squared_frequency < shape * shape ? std::sinh(x) : std::sin(x)) / x;
}

}  // namespace

double kaiser_window(double shape, double t) {
  const double quarter_square = shape * shape * (1 - t * t) / 4;
  double sum = 1, term = 1;
  for (int n = 1; term > 1e-17 * sum; ++n) sum += term *= quarter_square / (n * n);
  return sum;
}

Vec3 Reach::orders(const Cell& cell) const {
  Vec3 counts = cell.lengths();
  for (double& count : counts) count = std::floor(band * count / (2 * std::numbers::pi)) + 1;
  return counts;
}

std::optional<Reach> choose_reach(const PairLaw& law, const Cell& cell, double shape,
                                  double shortest, double longest,
                                  const std::function<double(const Reach&)>& cost) {
  constexpr double kRungs = 8;  // in an octave
  const auto rung = [&](double value) { return std::floor(kRungs * std::log2(value)); };
  std::optional<Reach> best;
  double least = Box::kInfinity;
  const auto consider = [&](const Reach& reach) {
    if (const double own = cost(reach); own < least) std::tie(best, least) = std::pair(reach, own);
  };
  // The near field must reach past the smearing, and screening must not outweigh the window.
  const double smeared = law.smearing * std::sqrt(2 * shape);
  if (law.screened()) longest = std::min(longest, shape / 2 / law.kappa);
  for (auto k = static_cast<int>(rung(longest));; --k) {
    const double cutoff = std::exp2(k / kRungs);
    if (cutoff >= smeared) consider({cutoff, shape / cutoff});
    if (cutoff < shortest || (best && best->cutoff > 1.7 * cutoff)) break;  // past the minimum
  }
  if (law.smeared()) {
    // The band is measured from the longest wave, which may itself be far down the Gaussian.
    const double lowest = 2 * std::numbers::pi / std::ranges::max(cell.heights());
    const double band = std::hypot(lowest, std::sqrt(2 * shape) / law.smearing);
    consider({0, std::exp2((rung(band) + 1) / kRungs)});
  }
  return best;
}

Splitting::Splitting(const PairLaw& law, const Reach& its_reach, int degree) : reach(its_reach) {
  using std::numbers::pi;
  const double variance = law.smearing * law.smearing;
  if (reach.cutoff == 0) {
    constexpr double kOnAnAtom = 1e-5;  // Å; the near field only takes out an atom's own charge
    near = {law, kOnAnAtom, degree, {-law.at_source() / law.scale}};
    blur = variance / 2;
    return;
  }
  // The band ends at the spectrum's first zero. A jump there would bias the virial.
  const double cutoff = reach.cutoff, end = reach.band * cutoff, decay = law.kappa * cutoff;
  const double shape = std::sqrt(end * end - pi * pi);
  // The norm makes the screening charge cancel a point charge's potential beyond the cutoff.
  const double norm = kaiser_spectrum(shape, -decay * decay);
  const auto far = [&](double r2) {
    const double r = std::sqrt(r2), start = r / cutoff;
    const auto outside = [&](double t) {
      return kaiser_window(shape, t) * std::cosh(decay * (t - start));
    };
    return (std::exp(-law.kappa * r) - 2 * integral(outside, start, 1) / norm) / r;
  };
  near = fit_near_field(law, far, cutoff, degree);
  const auto spectrum = [&](double x) {
    return kaiser_spectrum(shape, end * end * (x + 1) / 2) / norm;
  };
  std::ranges::copy(fit_powers(spectrum, kMaxNearDegree), window.begin());
  const double second_moment =
      2 * integral([&](double t) { return t * t * kaiser_window(shape, t); }, 0, 1) / norm;
  uniform = law.screened() ? 4 * pi * spectrum(-1) / (law.kappa * law.kappa)
                           : 2 * pi * (variance - second_moment * cutoff * cutoff);
}

Influence::Influence(const Splitting& its_splitting, const BinnedAtoms& atoms)
    : splitting(its_splitting),
      waves(atoms.cell.local.reciprocal()),
      factor(4 * std::numbers::pi / atoms.cell.cell.volume()),
      mean(splitting.uniform * atoms.sorted.total_charge() / atoms.cell.cell.volume()) {
  std::ranges::copy(splitting.reach.orders(atoms.cell.cell), orders.begin());
  for (Vec3& wave : waves) wave = moved({}, wave, 2 * std::numbers::pi);
}

void add_turned(const Symmetric& local, const LocalCell& cell, double factor, Matrix3& sum) {
  const auto& [xx, yy, zz, xy, xz, yz] = local;
  const Matrix3 full{{{xx, xy, xz}, {xy, yy, yz}, {xz, yz, zz}}};
  for (int a = 0; a < 3; ++a) {
    const Vec3 row = times(full[a], cell.axes);
    for (int b = 0; b < 3; ++b) sum[b] = moved(sum[b], row, factor * cell.axes[a][b]);
  }
}

}  // namespace darkfield
