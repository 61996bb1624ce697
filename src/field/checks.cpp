#include "field/checks.hpp"

#include <numbers>

#include "field/coulomb/potential_ops.hpp"
#include "field/ions/ion_placement.hpp"
#include "field/mean/device_mean.hpp"

namespace darkfield::selftest {
namespace {

std::vector<PairLaw> summed_laws() {
  std::vector<PairLaw> laws(kCheckLaws.begin(), kCheckLaws.end());
  laws.push_back({.scale = 0.7, .smearing = 0.9});
  return laws;
}

template <Method kMethod, bool kOnGrid>
void check_sum(Trial& trial) {
  const Atoms atoms = random_atoms(131, kAtomBox, 1);
  const std::vector<Vec3> points = random_points(133, kCheckGrid.box(), 2);
  const Targets targets = kOnGrid ? Targets{kCheckGrid} : Targets{std::nullopt, points};
  for (const PairLaw& law : summed_laws()) {
    const PotentialProblem problem{atoms, targets, law};
    PotentialSum sum(trial.backend());
    sum.load(problem, choose_plan(problem, kMethod, grade_for(1e-4), trial.backend().info()));
    std::vector<float> values(targets.count(), NAN);
    for (Range piece; piece.first < values.size(); piece.first += piece.count) {
      piece.count = sum.piece({piece.first, values.size() - piece.first});
      sum.evaluate(piece, [](double) {}).download({&values[piece.first], piece.count});
    }
    trial.compare(widened(values), potentials(atoms, law, targets));
  }
}

template <Method kMethod>
void check_field(Trial& trial) {
  const Atoms atoms = random_atoms(131, kAtomBox, 3);
  const std::vector<Vec3> points = random_points(67, kCheckGrid.box(), 4);
  for (const PairLaw& law : summed_laws()) {
    Values expected;
    const auto potential = [&](const Values& at) {
      return Values{reference_potential(atoms, law, {at[0], at[1], at[2]})};
    };
    for (const Vec3& point : points) {
      for (const double part : reference_gradient(potential, {point.begin(), point.end()}, {-1}))
        expected.push_back(part);
    }
    std::vector<float> values(points.size()), electric(expected.size(), NAN);
    sum_unchecked(trial, kMethod, {atoms, {std::nullopt, points}, law}, {values, electric});
    trial.compare(widened(electric), expected);
  }
}

// A device tiles a dense product only if it has 128 lines for each compute unit at this height.
void check_dense_product(Trial& trial) {
  constexpr std::size_t kRows = 37, kColumns = 19;
  Backend& backend = trial.backend();
  const Values matrix = random_values(kRows * kColumns, 9);
  BandSet set(backend, 8);
  const Band band = set.add(
      kRows, kColumns, [](auto) { return ColumnSpan(0, kColumns - 1); },
      [&](auto row, auto column) { return matrix[row * kColumns + column]; });
  set.upload();
  const std::size_t lines = 3 * (43 * backend.info().compute_units + 2);
  const Values in = random_values(lines * kColumns, 10), start = random_values(lines * kRows, 11);
  for (const std::size_t inner : {std::size_t{1}, lines / 3}) {
    const bool accumulate = inner > 1;
    Values expected = accumulate ? start : Values(start.size());
    for (std::size_t n = 0; n < expected.size(); ++n) {
      const std::size_t row = n / inner % kRows, first = n / inner / kRows * kColumns;
      for (std::size_t column = 0; column < kColumns; ++column)
        expected[n] += matrix[row * kColumns + column] * in[(first + column) * inner + n % inner];
    }
    Array<float> out(backend);
    out.upload(narrowed(start));
    backend.ops<PotentialOps>().multiply({set, band, lines / inner, inner, accumulate},
                                         trial.array(in), out);
    trial.compare(out, expected);
  }
}

void check_mean(Trial& trial) {
  constexpr std::size_t kValues = 301, kFrames = 3;
  Backend& backend = trial.backend();
  Array<float> mean(backend), squares(backend), picked(backend);
  for (Array<float>* array : {&mean, &squares}) array->upload(std::vector<float>(kValues, NAN));
  Values sums(kValues), sums_of_squares(kValues);
  for (std::size_t frame = 0; frame < kFrames; ++frame) {
    const Values values = random_values(kValues, frame);
    backend.ops<MeanOps>().add_frame(trial.array(values), frame, mean, &squares);
    for (std::size_t i = 0; i < kValues; ++i) {
      sums[i] += values[i] / kFrames;
      sums_of_squares[i] += values[i] * values[i];
    }
  }
  for (std::size_t i = 0; i < kValues; ++i) sums_of_squares[i] -= kFrames * sums[i] * sums[i];
  trial.compare(mean, sums);
  trial.compare(squares, sums_of_squares);

  Array<std::uint32_t> indices(backend);
  indices.upload(std::vector<std::uint32_t>{300, 0, 77});
  picked.reset(indices.size());
  backend.ops<MeanOps>().pick(mean, indices, picked);
  trial.compare(picked, {sums[300], sums[0], sums[77]});
}

void check_ions(Trial& trial) {
  constexpr double kApart = 2.6;
  const Atoms solute = random_atoms(11, kAtomBox, 5);
  const PairLaw& law = kCheckLaws[0];
  Map map, with_ions;
  map.reset(kCheckGrid.count());
  with_ions.reset(kCheckGrid.count());
  std::ranges::copy(narrowed(potentials(solute, law, {kCheckGrid})), map.mutable_host().begin());
  place_ions(trial, {solute, kCheckGrid, map, law, -1, 3, kApart, kApart}, with_ions);

  Atoms all = solute;
  while (all.size() < solute.size() + 3) {
    Values pull = potentials(all, law, {kCheckGrid});
    for (std::size_t i = 0; i < pull.size(); ++i) {
      for (const Vec3& atom : all.positions) {
        if (distance_squared(atom, kCheckGrid.point(i)) < kApart * kApart) pull[i] = -HUGE_VAL;
      }
    }
    all.positions.push_back(kCheckGrid.point(std::ranges::max_element(pull) - pull.begin()));
    all.charges.push_back(-1);
  }
  trial.compare(widened(with_ions.host(trial)), potentials(all, law, {kCheckGrid}));
}

}  // namespace

Atoms random_atoms(std::size_t count, const Box& box, std::uint64_t seed) {
  Atoms atoms;
  atoms.positions = random_points(count, box, seed);
  for (const float number : random_floats(count, seed + 1))
    atoms.charges.push_back(0.05 + 0.65 * number);
  return atoms;
}

double reference_potential(const Atoms& atoms, const PairLaw& law, const Vec3& point) {
  double total = 0;
  for (std::size_t i = 0; i < atoms.size(); ++i) {
    const double r =
        std::sqrt(distance_squared(atoms.positions[i], point) + law.softening * law.softening);
    if (r < 1e-4) continue;
    const double within = law.smeared() ? std::erf(r / law.smearing / std::numbers::sqrt2) : 1;
    total += atoms.charges[i] * within * (law.kappa > 0 ? std::exp(-law.kappa * r) : 1) /
             (law.squared ? r * r : r);
  }
  return law.scale * total;
}

Values potentials(const Atoms& atoms, const PairLaw& law, const Targets& targets) {
  Values values(targets.count());
  for (std::size_t i = 0; i < values.size(); ++i)
    values[i] = reference_potential(atoms, law, targets.point(i));
  return values;
}

void sum_unchecked(Trial& trial, Method method, const PotentialProblem& problem,
                   const SumOutputs& out) {
  Observer observer;
  Potential potential(method, 1e-4, observer);
  potential.skip_checks();
  potential.compute(trial, problem, out);
}

std::vector<Check> field_checks() {
  return {{"direct-grid", 1e-5, {check_sum<Method::direct, true>}},
          {"direct-points", 1e-5, {check_sum<Method::direct, false>}},
          {"fast-grid", 2e-4, {check_sum<Method::fast, true>}},
          {"fast-points", 2e-4, {check_sum<Method::fast, false>}},
          {"field", 1e-5, {check_field<Method::direct>}},
          {"fast-field", 2e-4, {check_field<Method::fast>}},
          {"dense-product", 1e-5, {check_dense_product}},
          {"periodic-grid", 1e-4, {check_periodic_grids}},
          {"periodic-points", 3e-4, {check_periodic_points}},
          {"periodic-exclusions", 3e-4, {check_periodic_exclusions}},
          {"pb-surface", 5e-3, {check_pb_surface}},
          {"pb-equations", 3e-4, {check_pb_equations}},
          {"pb-ion", 2e-2, {check_pb_ion}},
          {"frame-mean", 1e-5, {check_mean}},
          {"ions", 1e-5, {check_ions}}};
}

}  // namespace darkfield::selftest
