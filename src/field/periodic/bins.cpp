#include "field/periodic/bins.hpp"

#include <numeric>

#include "field/fixed_point.hpp"

namespace darkfield {
namespace {

// A bin is this much thinner along c, which costs little, since a search reads a column as one run.
constexpr int kThinning = 4;

Bins::Rows with_lengths(const Matrix3& rows) {
  Bins::Rows result{};
  for (int a = 0; a < 3; ++a) {
    std::ranges::copy(rows[a], result[a].begin());
    result[a][3] = static_cast<float>(length_of(rows[a]));
  }
  return result;
}

double least_height(const Cell& cell) {
  return std::ranges::min(cell.heights());
}

}  // namespace

// A map over the given edges is quickest in their own basis, so a reduced one must be much fatter.
LocalCell::LocalCell(const Cell& given) : cell(given) {
  if (const Cell reduced = given.reduced(); least_height(reduced) > 1.3 * least_height(given))
    cell = reduced;
  reciprocal = cell.reciprocal();
  longest_cutoff = 0.499 * least_height(cell);
  for (int a = 2; a >= 0; --a) {
    Vec3 rest = cell.edges[a];
    for (int b = a + 1; b < 3; ++b) {
      local.edges[a][b] = dot(rest, axes[b]);
      rest = moved(rest, axes[b], -local.edges[a][b]);
    }
    local.edges[a][a] = length_of(rest);
    axes[a] = moved({}, rest, 1 / local.edges[a][a]);
  }
}

// A column is as wide as a cube of ten atoms, here or in a liquid, unless bins would then far
// outnumber the atoms.
Bins::Bins(const LocalCell& cell, std::size_t atoms)
    : edges(with_lengths(cell.local.edges)),
      reciprocal(with_lengths(cell.local.reciprocal())),
      axes(with_lengths(cell.axes)) {
  constexpr double kInLiquid = 4.6;  // Å
  const auto count = static_cast<double>(atoms);
  for (double side = std::min(std::cbrt(10 * cell.cell.volume() / count), kInLiquid);;
       side *= 1.2) {
    Vec3 along;
    for (int a = 0; a < 3; ++a) along[a] = std::max(std::round(edges[a][a] / side), 1.0);
    if (along[0] * along[1] * along[2] > count + 8192 || std::ranges::max(along) > 16384) continue;
    size = {int(along[0]), int(along[1]), kThinning * int(along[2])};
    return;
  }
}

void SortedSites::sort(const LocalCell& cell, const Bins& bins, std::span<const Vec3> positions,
                       std::span<const double> charges, double scale) {
  sites_.reset(positions.size() + kPadding);
  std::fill_n(sites_.data() + positions.size(), kPadding, Site{});
  const auto fractions = [&](std::size_t i) {
    return to_fixed_fractions(times(cell.reciprocal, positions[i]));
  };
  std::array<double, CountingSort::kBuckets> totals{}, largest{};
  const auto place = [&](std::size_t bucket, std::size_t first, std::size_t end) {
    ChargeRounder round;
    double total = 0, most = 0;
    for (std::size_t slot = first; slot < end; ++slot) {
      const std::uint32_t i = sort_.order()[slot];
      const double charge = charges.empty() ? 0 : scale * charges[i];
      sites_[slot] = {fractions(i), round(charge)};
      total += charge;
      most = std::max(most, std::abs(charge));
    }
    totals[bucket] = total;
    largest[bucket] = most;
  };
  sort_.sort(
      positions.size(), bins.count(), [&](std::size_t i) { return bins.bin_of(fractions(i)); },
      place);
  total_charge_ = std::accumulate(totals.begin(), totals.end(), 0.0);
  largest_charge_ = std::ranges::max(largest);
}

void BinnedAtoms::load(const Cell& given_cell, const Atoms& given, double law_scale) {
  atoms = &given;
  scale = law_scale;
  cell = LocalCell(given_cell);
  bins = Bins(cell, given.size());
  sorted.sort(cell, bins, given.positions, given.charges, scale);

  // From a sample of the atoms, and the others in the cube of bins round each.
  constexpr std::size_t kSampled = 257;
  const auto count = static_cast<double>(size());
  double others = 0;
  for (std::size_t i = 0; i < kSampled; ++i) {
    const Site& site = sorted.sites()[(2 * i + 1) * size() / (2 * kSampled)];
    const std::uint32_t* cube =
        &sorted.starts()[std::size_t{bins.bin_of(site.at)} / kThinning * kThinning];
    others += (cube[kThinning] - cube[0] - 1.0) / kSampled;
  }
  // It counts only where it is clearly above the mean, so that like frames get the same plan.
  const double crowded = others * static_cast<double>(bins.count()) / kThinning;
  crowding = (crowded > 1.5 * count ? crowded : count) / cell.cell.volume();
}

}  // namespace darkfield
