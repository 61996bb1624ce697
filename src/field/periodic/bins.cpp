#include "field/periodic/bins.hpp"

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
                       std::span<const double> charges, double scale, Columns* exact) {
  const std::size_t count = positions.size();
  sites_.reset(count + kPadding);
  std::fill_n(sites_.data() + count, kPadding, Site{});
  for (std::size_t c = 0; exact != nullptr && c < exact->size(); ++c) {
    (*exact)[c].reset(count + kPadding);
    std::fill_n((*exact)[c].data() + count, kPadding, 0.0);
  }
  const auto fixed = [](const Vec3& at) {
    return Fractions{to_fixed_fraction(at[0]), to_fixed_fraction(at[1]), to_fixed_fraction(at[2])};
  };
  const auto bin_of = [&](std::size_t i) {
    return bins.bin_of(fixed(times(cell.reciprocal, positions[i])));
  };
  sort_.sort(count, bins.count(), bin_of, [&](std::size_t first, std::size_t end) {
    ChargeRounder round;
    for (std::size_t slot = first; slot < end; ++slot) {
      const std::uint32_t i = sort_.order()[slot];
      const Vec3 at = times(cell.reciprocal, positions[i]);
      const double charge = charges.empty() ? 0 : scale * charges[i];
      sites_[slot] = {fixed(at), round(charge)};
      if (exact == nullptr) continue;
      for (int a = 0; a < 3; ++a) (*exact)[a][slot] = wrapped_fraction(at[a]);
      (*exact)[3][slot] = charge;
    }
  });
}

void BinnedAtoms::load(const Cell& given, std::span<const Vec3> positions,
                       std::span<const double> charges, double scale) {
  cell = LocalCell(given);
  bins = Bins(cell, positions.size());
  sorted.sort(cell, bins, positions, charges, scale, &exact);

  double total = 0, largest = 0, pairs = 0;
#pragma omp simd reduction(+ : total) reduction(max : largest) simdlen(8)
  for (std::size_t i = 0; i < charges.size(); ++i) {  // NOLINT(modernize-loop-convert): for OpenMP
    total += charges[i];
    largest = std::max(largest, std::abs(charges[i]));
  }
  total_charge = scale * total;
  largest_charge = std::abs(scale) * largest;
  for (std::size_t bin = 0; bin < bins.count(); bin += kThinning) {
    const double together = sorted.starts()[bin + kThinning] - sorted.starts()[bin];
    pairs += together * (together - 1);
  }
  const auto count = static_cast<double>(size());
  crowding = std::max(count, pairs / count * static_cast<double>(bins.count()) / kThinning) /
             cell.cell.volume();
}

}  // namespace darkfield
