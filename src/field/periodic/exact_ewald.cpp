#include "field/periodic/exact_ewald.hpp"

#include <numbers>

#include "base/threads.hpp"

namespace darkfield {
namespace {

double exact_shape(double accuracy) {
  return std::log(1 / accuracy) + 2.2;
}

// How many Chebyshev terms a column needs for waves that turn by up to `reach` radians from its
// middle. Each wave's error counts by its weight, and in a neutral liquid the whole is far smaller
// than its waves.
std::size_t terms_for(double reach, double accuracy) {
  const double shape = exact_shape(accuracy), allowed = accuracy / 15;
  std::size_t terms = 2;
  for (const double share : {0.4, 0.6, 0.8}) {
    double error = 2 * std::exp(-shape * (1 - std::sqrt(1 - share * share)));
    for (std::size_t n = 1; n <= terms || error > allowed; ++n) {
      error *= share * reach / 2 / static_cast<double>(n);
      terms = std::max(terms, n + n % 2);
      if (n > 200) return n;
    }
  }
  return terms;
}

// Along a, along b, and the degree from which their products do not matter.
Size3 column_terms(const Vec3& orders, const Bins& bins, double accuracy) {
  const double a = std::numbers::pi * (orders[0] - 1) / bins.size[0],
               b = std::numbers::pi * (orders[1] - 1) / bins.size[1];
  return {terms_for(a, accuracy), terms_for(b, accuracy), terms_for(0.8 * (a + b), accuracy)};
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
  constexpr double kMostOrders = 1 << 25, kSearched = 2;  // Å beyond the cutoff
  constexpr std::size_t kMostTerms = 100;
  constexpr double kPerAtom = 150, kPerMoment = 0.4, kPerWave = 1.2;
  const Cell& cell = atoms.cell.cell;
  const auto targets = static_cast<double>(demand.targets), count = double(atoms.size());
  const double slices = atoms.bins.size[0], columns = std::min(count, slices * atoms.bins.size[1]);
  const double per_pair = (demand.with_field ? 28 : 20) + (law.smeared() ? 6 : 0);
  const auto cost = [&](const Reach& reach) {
    const auto [h, k, l] = reach.orders(cell);
    if (h * k * l > kMostOrders) return Box::kInfinity;
    const Size3 terms = column_terms({h, k, l}, atoms.bins, demand.accuracy);
    if (std::max(terms[0], terms[1]) > kMostTerms) return Box::kInfinity;
    const auto along_a = static_cast<double>(terms[0]);
    const double moments = along_a * static_cast<double>(terms[1]) * 2 * l, waves = 4.5 * h * k * l;
    const double neighbours = ball(reach.cutoff + kSearched) * atoms.crowding;
    return count * (kPerAtom + kPerMoment * moments) + columns * moments * (25 + 2 * k) +
           (targets + 20 + slices * along_a) * kPerWave * waves +
           targets * std::min(neighbours, count) * per_pair;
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

// Slices are summed a batch at a time, each in a few parts, and then added to the modes in order.
void ExactEwald::sum_charge_modes(const Observer& observer) {
  constexpr std::size_t kEnoughTasks = 64, kFewestAtoms = 256, kMostHeld = std::size_t{1} << 23;
  for (HostArray<double>& values : sorted_) {
    values.reset(atoms_->size() + SortedSites::kPadding);
    std::fill_n(&values[atoms_->size()], SortedSites::kPadding, 0);
  }
  const Size3& orders = waves_.orders;
  const std::size_t slices = across_[0].columns, columns = across_[1].columns,
                    terms = across_[0].terms;
  const std::size_t row = waves_.padded_row(), plane = 2 * orders[1] * row;
  const std::size_t parts = std::clamp<std::size_t>(
      std::min(kEnoughTasks, atoms_->size() / kFewestAtoms) / slices, 1, columns);
  const std::size_t at_once =
      std::clamp<std::size_t>(kMostHeld / (parts * terms * plane), 1, slices);
  if (const std::size_t held = at_once * parts * terms * plane + 8 * volume(orders);
      held > 2 * kMostHeld)
    require_memory(static_cast<double>(held * sizeof(double)), "the waves of so thin a cell");
  slices_.reset(at_once * parts * terms * plane);
  waves_.modes.assign(8 * volume(orders), 0);
  for (std::size_t first = 0; first < slices; first += at_once) {
    if (first > 0) observer.check_cancelled();
    const std::size_t tasks = std::min(at_once, slices - first) * parts;
    std::vector<std::vector<double>> matrices(tasks);
    parallel_for(tasks, [&](std::size_t task) {
      const std::size_t slice = first + task / parts, from = task % parts * columns / parts;
      double* const sums = &slices_[task * terms * plane];
      std::fill_n(sums, terms * plane, 0);
      cpu::add_slice(*atoms_, across_, waves_, slice,
                     {from, (task % parts + 1) * columns / parts - from}, sorted_, sums);
      matrices[task] = across_[0].across(slice);
    });
    // Each thread takes one mode along b, so that it reads only its own part of every slice.
    parallel_for(2 * orders[1], [&](std::size_t k) {
      std::vector<double> rows(terms * row), sums(2 * orders[0] * row);
      for (std::size_t task = 0; task < tasks; ++task) {
        for (std::size_t term = 0; term < terms; ++term)
          std::copy_n(&slices_[(task * terms + term) * plane + k * row], row, &rows[term * row]);
        cpu::add_product(matrices[task], terms, rows.data(), row, sums.data());
      }
      for (std::size_t h = 0; h < 2 * orders[0]; ++h) {
        double* const modes = &waves_.modes[(h * 2 * orders[1] + k) * 2 * orders[2]];
        std::transform(modes, modes + 2 * orders[2], &sums[h * row], modes, std::plus());
      }
    });
  }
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
  const Size3 terms = column_terms(reach.orders(atoms.cell.cell), atoms.bins, demand.accuracy);
  waves_.joint_terms = terms[2];
  for (int a = 0; a < 2; ++a) {
    const Size3 wanted{std::size_t(atoms.bins.size[a]), waves_.orders[a], terms[a]};
    if (wanted != Size3{across_[a].columns, across_[a].orders, across_[a].terms})
      across_[a] = cpu::ColumnWaves(wanted[0], wanted[1], wanted[2]);
  }
  sum_charge_modes(observer);
  wave_virial_ = apply_influence(influence, waves_.modes.data());
  for (int a = 0; a < 3; ++a) wave_virial_[a] += atoms.sorted.total_charge() * influence.mean / 2;
}

std::vector<ExactValue> ExactEwald::at(std::span<const Vec3> points,
                                       std::span<const double> charges, Matrix3* virial) const {
  constexpr std::size_t kTogether = 8;  // a vector of points
  std::vector<ExactValue> values(points.size());
  std::vector<Symmetric> virials(virial != nullptr ? points.size() : 0);
  const std::size_t step = std::min(kTogether, ceil_div(points.size() + 1, 17));
  parallel_for(ceil_div(points.size(), step), [&](std::size_t task) {
    const std::size_t first = task * step;
    cpu::exact_ewald_at(*atoms_, sorted_, splitting_, waves_,
                        points.subspan(first, std::min(step, points.size() - first)), with_field_,
                        &values[first], virial != nullptr ? &virials[first] : nullptr);
  });
  Symmetric sum{};
  for (std::size_t i = 0; i < virials.size(); ++i) {
    for (std::size_t n = 0; n < sum.size(); ++n) sum[n] += charges[i] * virials[i][n];
  }
  if (virial != nullptr) add_turned(sum, atoms_->cell, 0.5, *virial);
  return values;
}

void ExactEwald::add_wave_virial(Matrix3& virial) const {
  add_turned(wave_virial_, atoms_->cell, 1 / splitting_.near.law.scale, virial);
}

}  // namespace darkfield
