#include "field/periodic/exact_ewald.hpp"

#include <numbers>

#include "base/threads.hpp"
#include "field/periodic/exact_kernels.hpp"

namespace darkfield {
namespace {

double exact_shape(double accuracy) {
  return std::log(1 / accuracy) + 1.5;
}

// For each h and k, one more than the largest |l| of a wave (h, ±k, l) in the band.
std::vector<std::uint32_t> lengths_in_band(const Influence& influence) {
  const Size3& orders = influence.orders;
  const Vec3& step = influence.waves[2];
  const double band = influence.splitting.reach.band;
  std::vector<std::uint32_t> lengths(orders[0] * orders[1]);
  for (std::size_t i = 0; i < lengths.size(); ++i) {
    const auto [none, h, k] = unflatten(i, {1, orders[0], orders[1]});
    for (const double sign : {1, -1}) {
      const Vec3 base = times(Vec3{double(h), sign * double(k), 0}, influence.waves);
      const double middle = dot(base, step) / dot(step, step);
      const double spread = middle * middle + (band * band - dot(base, base)) / dot(step, step);
      if (spread < 0) continue;
      const double length = std::min(std::abs(middle) + std::sqrt(spread) + 1, double(orders[2]));
      lengths[i] = std::max(lengths[i], static_cast<std::uint32_t>(length));
    }
  }
  return lengths;
}

}  // namespace

ExactEwald::Plan ExactEwald::plan(const BinnedAtoms& atoms, const PairLaw& law,
                                  const Demand& demand) {
  constexpr double kMostOrders = 1 << 25, kWavesPerOrder = 4.5;
  constexpr double kPerWave = 0.45, kPerAtom = 120, kSearched = 2;  // Å beyond the cutoff
  const Cell& cell = atoms.cell.cell;
  const auto targets = static_cast<double>(demand.targets), count = double(atoms.size());
  const double per_pair = (demand.with_field ? 16 : 11) + (law.smeared() ? 4 : 0);
  const auto cost = [&](const Reach& reach) {
    const auto [h, k, l] = reach.orders(cell);
    if (h * k * l > kMostOrders) return Box::kInfinity;
    const double neighbours = 4.19 * std::pow(reach.cutoff + kSearched, 3) * atoms.crowding;
    const double visits = count + targets * (demand.with_field ? 2 : 1) + 100;
    return targets * std::min(neighbours, count) * per_pair +
           visits * (kPerAtom + kPerWave * kWavesPerOrder * h * k * l);
  };
  const double longest = atoms.cell.longest_cutoff;
  const std::optional<Reach> reach =
      choose_reach(law, cell, exact_shape(demand.accuracy), longest / 32, longest, cost);
  if (!reach) {
    const auto [a, b, c] = cell.heights();
    fail(
        "a cell of {:.4g} x {:.4g} x {:.4g} Å is too thin for its length; repeat the atoms along "
        "its shortest edge",
        a, b, c);
  }
  return {*reach, cost(*reach)};
}

void ExactEwald::load(const BinnedAtoms& atoms, const PairLaw& law, const Demand& demand,
                      const Observer& observer) {
  atoms_ = &atoms;
  with_field_ = demand.with_field;
  const Reach reach = plan(atoms, law, demand).reach;
  const int degree =
      std::min(static_cast<int>(exact_shape(demand.accuracy) / 2 + 4), kMaxNearDegree);
  if (reach != splitting_.reach || law != splitting_.near.law || degree != splitting_.near.degree)
    splitting_ = Splitting(law, reach, degree);
  const Influence influence(splitting_, atoms);
  waves_.orders = influence.orders;
  waves_.lengths = lengths_in_band(influence);

  // Each chunk of atoms has modes of its own, which are added in order.
  constexpr std::size_t kMostChunks = 64, kMostHeld = std::size_t{1} << 24;
  constexpr std::size_t kBetweenChecks = std::size_t{1} << 28;
  const std::size_t modes = 8 * volume(waves_.orders),
                    blocks = ceil_div(atoms.size(), cpu::kWaveBlock);
  const std::size_t per_chunk =
      ceil_div(blocks, std::clamp<std::size_t>(kMostHeld / modes, 1, kMostChunks));
  const std::size_t chunks = ceil_div(blocks, per_chunk);
  const std::size_t at_once = ceil_div(kBetweenChecks / cpu::kWaveBlock, modes);
  waves_.modes.resize(chunks * modes);
  for (std::size_t done = 0; done < per_chunk; done += at_once) {
    if (done > 0) observer.check_cancelled();
    parallel_for(chunks, [&](std::size_t chunk) {
      double* const own = &waves_.modes[chunk * modes];
      if (done == 0) std::fill_n(own, modes, 0);
      const auto edge = [&](std::size_t block) {
        return std::min((chunk * per_chunk + std::min(block, per_chunk)) * cpu::kWaveBlock,
                        atoms.size());
      };
      cpu::add_charge_modes(atoms, {edge(done), edge(done + at_once) - edge(done)}, waves_, own);
    });
  }
  double* const sum = waves_.modes.data();
  constexpr std::size_t kStrip = 256;
  parallel_for(ceil_div(modes, kStrip), [&](std::size_t strip) {
    for (std::size_t chunk = 1; chunk < chunks; ++chunk) {
#pragma omp simd
      for (std::size_t i = strip * kStrip; i < std::min(modes, (strip + 1) * kStrip); ++i)
        sum[i] += sum[chunk * modes + i];
    }
  });
  wave_virial_ = apply_influence(influence, sum);
  for (int a = 0; a < 3; ++a) wave_virial_[a] += atoms.total_charge * influence.mean / 2;
}

std::vector<ExactValue> ExactEwald::at(std::span<const Vec3> points,
                                       std::span<const double> charges, Matrix3* virial) const {
  constexpr std::size_t kTogether = 4;
  std::vector<ExactValue> values(points.size());
  std::vector<Symmetric> strains(virial != nullptr ? points.size() : 0);
  const std::size_t step = points.size() > 64 * kTogether ? 4 * kTogether : kTogether;
  parallel_for(ceil_div(points.size(), step), [&](std::size_t task) {
    const std::size_t first = task * step;
    cpu::exact_ewald_at(*atoms_, splitting_, waves_,
                        points.subspan(first, std::min(step, points.size() - first)), with_field_,
                        &values[first], virial != nullptr ? &strains[first] : nullptr);
  });
  Symmetric sum{};
  for (std::size_t i = 0; i < strains.size(); ++i) {
    for (std::size_t n = 0; n < sum.size(); ++n) sum[n] += charges[i] * strains[i][n];
  }
  if (virial != nullptr) add_turned(sum, atoms_->cell, 0.5, *virial);
  return values;
}

void ExactEwald::add_wave_virial(Matrix3& virial) const {
  add_turned(wave_virial_, atoms_->cell, 1 / splitting_.near.law.scale, virial);
}

}  // namespace darkfield
