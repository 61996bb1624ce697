// The potential by both methods, its field, ions, and the grids of a batch of molecules.
#include "device/trial.hpp"
#include "field/coulomb/electric_field.hpp"
#include "field/coulomb/potential_sum.hpp"
#include "field/ions/ion_placement.hpp"
#include "nn/data/molecule_batch.hpp"
#include "nn/reference.hpp"

namespace darkfield::selftest {
namespace {

const Box kAtomBox{{-4, 2, -3}, {5, 9, 8}};
const Grid kCheckGrid{{-6.3, 0.7, -5.1}, {1.57, 1.53, 0.83}, {9, 7, 19}};
const std::array<PairLaw, 3> kCheckLaws{{{560}, {140, true, 0, 0.7}, {7, false, 0.127, 1}}};

Values potentials(const Atoms& atoms, const PairLaw& law, const Targets& targets) {
  Values values(targets.count());
  for (std::size_t i = 0; i < values.size(); ++i)
    values[i] = reference_potential(atoms, law, targets.point(i));
  return values;
}

template <Method kMethod, bool kOnGrid>
void check_sum(Trial& trial) {
  const Atoms atoms = random_atoms(131, kAtomBox, 1);
  const std::vector<Vec3> points = random_points(133, kCheckGrid.box(), 2);
  const Targets targets = kOnGrid ? Targets{kCheckGrid} : Targets{std::nullopt, points};
  for (const PairLaw& law : kCheckLaws) {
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

void check_field(Trial& trial) {
  const Atoms atoms = random_atoms(131, kAtomBox, 3);
  const std::vector<Vec3> points = random_points(67, kCheckGrid.box(), 4);
  for (const PairLaw& law : kCheckLaws) {
    Values expected;
    const auto potential = [&](const Values& at) {
      return Values{reference_potential(atoms, law, {at[0], at[1], at[2]})};
    };
    for (const Vec3& point : points) {
      for (const double part : reference_gradient(potential, {point.begin(), point.end()}, {-1}))
        expected.push_back(part);
    }
    std::vector<float> values(expected.size(), NAN);
    ElectricField().compute(trial, {atoms, {std::nullopt, points}, law}, values);
    trial.compare(widened(values), expected);
  }
}

void check_ions(Trial& trial) {
  constexpr double kApart = 2.6;
  const Atoms solute = random_atoms(11, kAtomBox, 5);
  const PairLaw& law = kCheckLaws[0];
  const std::vector<float> map = narrowed(potentials(solute, law, {kCheckGrid}));
  std::vector<float> with_ions(map.size(), NAN);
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
  trial.compare(widened(with_ions), potentials(all, law, {kCheckGrid}));
}

void check_molecule_grids(Trial& trial) {
  constexpr double kWidth = 1.3;
  const PairLaw& law = kCheckLaws[2];
  const std::array molecules{random_atoms(5, kAtomBox, 6), random_atoms(12, kAtomBox, 7)};
  MoleculeBatch batch;
  Values potential, densities;
  // Atom i is of element i % 3 + 1, whose bits are its channels.
  for (const Atoms& atoms : molecules) {
    for (std::uint32_t i = 0; i < atoms.size(); ++i) {
      const auto [x, y, z] = atoms.positions[i];
      batch.atoms.push_back({{float(x), float(y), float(z)}, float(atoms.charges[i]), i % 3 + 1});
    }
    batch.starts.push_back(batch.atoms.size());
    std::ranges::copy(potentials(atoms, law, {kCheckGrid}), std::back_inserter(potential));
    for (std::size_t at = 0; at < 2 * kCheckGrid.count(); ++at) {
      double& sum = densities.emplace_back();
      for (std::size_t i = 0; i < atoms.size(); ++i) {
        const double r2 = distance_squared(atoms.positions[i], kCheckGrid.point(at / 2));
        if (((i % 3 + 1) >> at % 2 & 1) != 0) sum += std::exp(-r2 / (kWidth * kWidth));
      }
    }
  }
  Backend& backend = trial.backend();
  MoleculeArrays arrays(backend);
  arrays.atoms.upload(batch.atoms);
  arrays.starts.upload(batch.starts);
  std::vector<std::uint32_t> bits{0, 1, 2, 3};
  bits.resize(kElementCount);
  Array<std::uint32_t> channels(backend);
  channels.upload(bits);
  const View one = trial.output({2, 1, kCheckGrid.size, 3}),
             two = trial.output({2, 2, kCheckGrid.size, 3});
  backend.tensors().coulomb_grids(arrays, kCheckGrid, law, one);
  backend.tensors().density_grids(arrays, kCheckGrid, kWidth, channels, two);
  trial.compare(one, potential);
  trial.compare(two, densities);
}

}  // namespace

std::vector<Check> potential_checks() {
  return {{"direct-grid", 1e-5, check_sum<Method::direct, true>},
          {"direct-points", 1e-5, check_sum<Method::direct, false>},
          {"fast-grid", 2e-4, check_sum<Method::fast, true>},
          {"fast-points", 2e-4, check_sum<Method::fast, false>},
          {"field", 1e-5, check_field},
          {"ions", 1e-5, check_ions},
          {"molecule-grids", 5e-5, check_molecule_grids}};
}

}  // namespace darkfield::selftest
