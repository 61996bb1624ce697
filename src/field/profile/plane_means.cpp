// Smeared, a sheet's potential is smooth, so Lagrange's weights can move the charges onto a fine
// mesh. There the sum is that of thin sheets, by running totals, plus a correction of short range.
// It equals the Fourier series, and takes time in proportion to the atoms plus the planes.
#include "field/profile/plane_means.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <utility>
#include <vector>

namespace darkfield {
namespace {

constexpr double kNodesPerWidth = 8, kWidthsOfReach = 8;
constexpr int kSheetNodes = 8;

// Shares `charge` among the nodes round `at`, keeping its first eight moments.
void spread_sheet(double at, double charge, std::span<double> mesh) {
  constexpr std::array<double, kSheetNodes> kDivisors{-1. / 5040, 1. / 720, -1. / 240, 1. / 144,
                                                      -1. / 144,  1. / 240, -1. / 720, 1. / 5040};
  const std::size_t first = static_cast<std::size_t>(at) - (kSheetNodes / 2 - 1);
  const double offset = at - static_cast<double>(first);
  std::array<double, kSheetNodes> below{charge};
  for (int k = 1; k < kSheetNodes; ++k) below[k] = below[k - 1] * (offset - (k - 1));
  double above = 1;
  for (int k = kSheetNodes - 1; k >= 0; --k) {
    mesh[first + k] += below[k] * above * kDivisors[k];
    above *= offset - k;
  }
}

// At each node i, the sum of mesh[j] |i - j|; with a `period`, that of the periodic function with
// the same kinks and a mean of zero.
std::vector<double> sheet_sums(std::span<const double> mesh, double period) {
  double total = 0, first = 0, second = 0;
  for (std::size_t j = 0; j < mesh.size(); ++j) {
    const auto at = static_cast<double>(j);
    total += mesh[j];
    first += mesh[j] * at;
    second += mesh[j] * at * at;
  }
  std::vector<double> sums(mesh.size());
  double passed = 0, sum = first;
  for (std::size_t i = 0; i < mesh.size(); ++i) {
    const auto at = static_cast<double>(i);
    sums[i] = sum;
    if (period > 0)
      sums[i] -= ((total * at - 2 * first) * at + second) / period + total * period / 6;
    passed += mesh[i];
    sum += 2 * passed - total;
  }
  return sums;
}

}  // namespace

std::size_t Planes::refinement() const {
  return static_cast<std::size_t>(std::ceil(kNodesPerWidth * step() / smearing));
}

void plane_means(const Planes& planes, std::span<const double> heights,
                 std::span<const double> charges, std::span<double> potential,
                 std::span<double> density) {
  // Until the end, lengths are in steps of the mesh.
  const std::size_t refinement = planes.refinement(), nodes = planes.count * refinement;
  const auto period = static_cast<double>(nodes);
  const double step = planes.length / period, width = planes.smearing / step;
  const auto reach = static_cast<std::size_t>(std::ceil(kWidthsOfReach * width));
  const std::size_t margin = reach + 2 * kSheetNodes;
  const auto low = static_cast<double>(margin), beyond = low - kSheetNodes;

  std::vector<double> mesh(nodes + 2 * margin);
  double constant = 0;
  for (std::size_t i = 0; i < heights.size(); ++i) {
    const double at = heights[i] / step + period / 2;
    // A sheet out of reach has the same field as one at the mesh's end.
    const double kept = planes.periodic ? at - period * std::floor(at / period)
                                        : std::clamp(at, -beyond, period + beyond);
    constant += charges[i] * (planes.periodic ? -width * width / period : std::abs(at - kept));
    spread_sheet(low + kept, charges[i], mesh);
  }
  const auto for_margins = [&](const auto& body) {
    for (std::size_t j = 0; planes.periodic && j < margin; ++j) {
      body(mesh[margin + nodes + j], mesh[margin + j % nodes]);
      body(mesh[margin - 1 - j], mesh[margin + nodes - 1 - j % nodes]);
    }
  };
  for_margins([](double& image, double& node) { node += std::exchange(image, 0); });
  const std::vector<double> sheets = sheet_sums(mesh, planes.periodic ? period : 0);
  for_margins([](double& image, double node) { image = node; });

  std::vector<double> gaussian(2 * reach + 1), rounding(gaussian.size());
  for (std::size_t j = 0; j < gaussian.size(); ++j) {
    const double x = std::abs(static_cast<double>(j) - static_cast<double>(reach));
    gaussian[j] =
        std::exp(-x * x / (2 * width * width)) / (std::sqrt(2 * std::numbers::pi) * width);
    rounding[j] =
        2 * width * width * gaussian[j] - x * std::erfc(x / (std::numbers::sqrt2 * width));
  }
  for (std::size_t i = 0; i < planes.count; ++i) {
    const std::size_t node = margin + i * refinement;
    double sum = sheets[node] + constant, charge = 0;
    for (std::size_t j = 0; j < gaussian.size(); ++j) {
      sum += mesh[node - reach + j] * rounding[j];
      charge += mesh[node - reach + j] * gaussian[j];
    }
    potential[i] = -2 * std::numbers::pi * step / planes.area * sum;
    density[i] = charge / (step * planes.area);
  }
}

}  // namespace darkfield
