// The self-test's checks of particle-mesh Ewald.
#include "field/checks.hpp"

#include <complex>
#include <numbers>

namespace darkfield::selftest {
namespace {

const Cell kSkewedCell{{Vec3{9.1, 0.4, -0.3}, Vec3{2.7, 8.3, 0.9}, Vec3{-2.2, 1.9, 10.4}}};

// A plain law, a screened one, and smearing with a near field and without.
const std::array<PairLaw, 4> kCellLaws{
    {{.scale = 1.7}, {.kappa = 0.21}, {.skips_self = true, .smearing = 0.4}, {.smearing = 1.3}}};

// Each vector of a lattice that is within `reach` of `centre`.
std::vector<Vec3> lattice_near(const Cell& cell, const Vec3& centre, double reach) {
  const Vec3 middle = times(cell.reciprocal(), centre), heights = cell.heights();
  Size3 size;
  Vec3 first;
  for (int a = 0; a < 3; ++a) {
    first[a] = std::floor(middle[a] - reach / heights[a]);
    size[a] = static_cast<std::size_t>(2 * reach / heights[a] + 2);
  }
  std::vector<Vec3> vectors;
  for (std::size_t n = 0; n < volume(size); ++n) {
    const auto [i, j, k] = unflatten(n, size);
    const Vec3 vector = times(moved(first, {double(i), double(j), double(k)}, 1), cell.edges);
    if (distance_squared(vector, centre) < reach * reach) vectors.push_back(vector);
  }
  return vectors;
}

double energy_of(const PotentialProblem& problem) {
  const std::vector<ExactValue> values = reference_ewald(problem);
  double energy = 0;
  for (std::size_t i = 0; i < values.size(); ++i)
    energy += problem.atoms.charges[i] * values[i].potential / 2;
  return energy;
}

Values virial_by_differences(const Atoms& atoms, const PairLaw& law) {
  const auto energy = [&](const Values& strain) {
    Matrix3 stretch = kIdentity;
    for (std::size_t i = 0; i < strain.size(); ++i) stretch[i / 3][i % 3] += strain[i];
    Atoms stretched = atoms;
    Cell cell = kSkewedCell;
    for (Vec3& position : stretched.positions) position = times(position, stretch);
    for (Vec3& edge : cell.edges) edge = times(edge, stretch);
    return Values{
        energy_of({stretched, {std::nullopt, stretched.positions}, law, Boundary::periodic, cell})};
  };
  return reference_gradient(energy, Values(9), {-1});
}

}  // namespace

std::vector<ExactValue> reference_ewald(const PotentialProblem& problem) {
  using std::numbers::pi;
  constexpr double kReach = 4.4;  // the last terms are exp(-kReach²)
  const Atoms& atoms = problem.atoms;
  const PairLaw& law = problem.law;
  const double space = problem.cell.volume(), beta = std::sqrt(law.beta_squared()),
               kappa = law.kappa;
  const double balanced =
      2.5 * std::pow(static_cast<double>(atoms.size()) / (space * space), 1.0 / 6);
  const double alpha = law.smeared() ? std::min(balanced, beta) : balanced;
  const auto near = [&](double r) {
    if (law.smeared()) return (std::erf(beta * r) - std::erf(alpha * r)) / r;
    return (std::exp(kappa * r) * std::erfc(alpha * r + kappa / (2 * alpha)) +
            std::exp(-kappa * r) * std::erfc(alpha * r - kappa / (2 * alpha))) /
           (2 * r);
  };
  const double own =
      kappa * std::erfc(kappa / (2 * alpha)) -
      2 * alpha * std::numbers::inv_sqrtpi * std::exp(-std::pow(kappa / (2 * alpha), 2));

  std::vector<ExactValue> values(problem.targets.count());
  Cell waves{problem.cell.reciprocal()};
  for (Vec3& edge : waves.edges) edge = moved({}, edge, 2 * pi);
  for (const Vec3& k : lattice_near(waves, {}, 2 * alpha * kReach)) {
    const double k2 = dot(k, k) + kappa * kappa;
    const double weight = k2 > 0 ? 4 * pi * std::exp(-k2 / (4 * alpha * alpha)) / k2
                                 : pi * (2 * law.smearing * law.smearing - 1 / (alpha * alpha));
    std::complex<double> structure = 0;
    for (std::size_t j = 0; j < atoms.size(); ++j)
      structure += atoms.charges[j] * std::polar(1.0, -dot(k, atoms.positions[j]));
    for (std::size_t i = 0; i < values.size(); ++i) {
      const std::complex<double> wave = law.scale * weight / space * structure *
                                        std::polar(1.0, dot(k, problem.targets.point(i)));
      values[i].potential += wave.real();
      values[i].electric = moved(values[i].electric, k, wave.imag());
    }
  }
  for (std::size_t n = 0; n < values.size() * atoms.size(); ++n) {
    ExactValue& value = values[n / atoms.size()];
    const double charge = law.scale * atoms.charges[n % atoms.size()];
    const Vec3 apart =
        difference(problem.targets.point(n / atoms.size()), atoms.positions[n % atoms.size()]);
    for (const Vec3& shift : lattice_near(problem.cell, apart, kReach / alpha)) {
      const Vec3 offset = difference(apart, shift);
      const double r = length_of(offset), step = 1e-5 * r;
      if (r < 1e-9) {
        value.potential +=
            charge * (own + (law.skips_self ? 0 : 2 * beta * std::numbers::inv_sqrtpi));
        continue;
      }
      value.potential += charge * near(r);
      value.electric = moved(value.electric, offset,
                             charge * (near(r - step) - near(r + step)) / (2 * step * r));
    }
  }
  return values;
}

void check_periodic_grids(Trial& trial) {
  const Atoms atoms = random_atoms(23, kAtomBox, 6);
  Grid along{{0.3, -1.1, 2.9}, {0.31, 0.27, 0.23}, {5, 3, 9}};
  Grid across = along, leaning = along;
  for (int a = 0; a < 3; ++a)
    along.axes[a] = moved({}, kSkewedCell.edges[a], 1 / kSkewedCell.lengths()[a]);
  for (int a = 0; a < 3; ++a) {
    const Vec3 axis = moved(along.axes[a], along.axes[std::max(a - 1, 0)], 0.4),
               tilted = moved(axis, along.axes[0], -0.7);
    leaning.axes[a] = moved({}, tilted, 1 / length_of(tilted));
  }
  for (std::size_t n = 0; n < kCellLaws.size(); ++n) {
    const Targets targets{n == 1 ? across : n == 2 ? leaning : along};
    PotentialProblem problem{atoms, targets, kCellLaws[n], Boundary::periodic, kSkewedCell};
    problem.law.skips_self = false;
    std::vector<float> values(targets.count(), NAN);
    sum_unchecked(trial, Method::fast, problem, {values});
    Values expected;
    for (const ExactValue& value : reference_ewald(problem)) expected.push_back(value.potential);
    trial.compare(widened(values), expected);
  }
}

void check_periodic_points(Trial& trial) {
  const Atoms atoms = random_atoms(23, kAtomBox, 7);
  const std::vector<Vec3> points = random_points(19, kCheckGrid.box(), 8);
  for (const PairLaw& law : kCellLaws) {
    const bool on_atoms = !law.screened();
    const Targets targets{std::nullopt, on_atoms ? atoms.positions : points};
    const PotentialProblem problem{atoms, targets, law, Boundary::periodic, kSkewedCell};
    std::vector<float> values(targets.count(), NAN), electric(3 * targets.count(), NAN);
    Matrix3 virial{};
    sum_unchecked(trial, Method::fast, problem, {values, electric, on_atoms ? &virial : nullptr});
    Values potentials, fields, virials;
    for (const ExactValue& value : reference_ewald(problem)) {
      potentials.push_back(value.potential);
      fields.insert(fields.end(), value.electric.begin(), value.electric.end());
    }
    trial.compare(widened(values), potentials);
    trial.compare(widened(electric), fields);
    if (law != kCellLaws[0]) continue;
    for (const Vec3& row : virial) virials.insert(virials.end(), row.begin(), row.end());
    trial.compare(virials, virial_by_differences(atoms, law));
  }
}

// Atoms of one group lie all over the cell, so many a pair's nearest image is not the obvious one.
void check_periodic_exclusions(Trial& trial) {
  constexpr std::size_t kAtoms = 23, kGroups = 5;
  const Atoms atoms = random_atoms(kAtoms, kAtomBox, 9);
  std::vector<std::uint32_t> groups;
  for (std::size_t i = 0; i < kAtoms; ++i) groups.push_back(i % kGroups);
  const Exclusions exclusions = group_exclusions(groups);
  const Targets targets{std::nullopt, atoms.positions};
  for (const double smearing : {0.0, 1.3}) {
    const PairLaw law{.scale = 1.7, .skips_self = true, .smearing = smearing};
    const PotentialProblem problem{atoms,       targets,    law, Boundary::periodic,
                                   kSkewedCell, &exclusions};
    std::vector<float> values(kAtoms, NAN), electric(3 * kAtoms, NAN);
    sum_unchecked(trial, Method::fast, problem, {values, electric});
    Atoms unit;
    unit.positions = {Vec3{}};
    unit.charges = {1};
    const auto pair = [&](double r) { return reference_potential(unit, law, {r, 0, 0}); };
    std::vector<ExactValue> expected = reference_ewald(problem);
    Values potentials, fields;
    for (std::size_t i = 0; i < kAtoms; ++i) {
      for (std::size_t j = i % kGroups; j < kAtoms; j += kGroups) {
        if (i == j) continue;
        const Vec3 apart = difference(atoms.positions[i], atoms.positions[j]);
        const Vec3 offset = difference(
            apart,
            std::ranges::min(lattice_near(kSkewedCell, apart, 20), {},
                             [&](const Vec3& shift) { return distance_squared(shift, apart); }));
        const double r = length_of(offset), step = 1e-5 * r;
        expected[i].potential -= atoms.charges[j] * pair(r);
        expected[i].electric =
            moved(expected[i].electric, offset,
                  atoms.charges[j] * (pair(r + step) - pair(r - step)) / (2 * step * r));
      }
      potentials.push_back(expected[i].potential);
      fields.insert(fields.end(), expected[i].electric.begin(), expected[i].electric.end());
    }
    trial.compare(widened(values), potentials);
    trial.compare(widened(electric), fields);
  }
}

}  // namespace darkfield::selftest
