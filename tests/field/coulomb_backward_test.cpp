// The field and the Coulomb layer's gradients, against finite differences of a float64 sum.
#include "field/coulomb/coulomb_backward.hpp"

#include "support/backends.hpp"
#include "support/reference.hpp"

namespace darkfield::test {
namespace {

const Box kBackwardBox{{-9, 2, -4}, {12, 19, 21}};
const Grid kBackwardGrid{{-11.3, 0.7, -6.1}, {3.37, 2.93, 2.71}, {7, 9, 11}};
const std::vector<PairLaw> kBackwardLaws{{560, false},      {140, true},
                                         {7, false, 0.127}, {7, true, 0.127, 0.8},
                                         {10, false, 0, 1}, {3, true, 0.3}};
constexpr double kStep = 1e-5;

// Infinite if a value is NaN.
double error_of(std::span<const float> values, const std::vector<double>& expected) {
  double error = 0, size = 0;
  for (std::size_t i = 0; i < expected.size(); ++i) {
    error += std::pow(values[i] - expected[i], 2);
    size += expected[i] * expected[i];
  }
  return std::isnan(error) ? INFINITY : std::sqrt(error / size);
}

template <class Function>
double slope(double& variable, const Function& function) {
  const double start = variable, high = start + kStep, low = start - kStep;
  variable = high;
  const double above = function();
  variable = low;
  const double below = function();
  variable = start;
  return (above - below) / (high - low);
}

std::vector<double> expected_field(const Atoms& atoms, const PairLaw& law,
                                   std::span<const Vec3> points) {
  std::vector<double> field;
  for (Vec3 point : points) {
    for (double& coordinate : point)
      field.push_back(-slope(coordinate, [&] { return reference_potential(atoms, law, point); }));
  }
  return field;
}

std::vector<float> field_on(Scheduler& scheduler, const Atoms& atoms, const PairLaw& law,
                            std::span<const Vec3> points) {
  std::vector<float> values(3 * points.size(), NAN);
  std::vector<float> potentials(points.size());
  Observer observer;
  Potential direct(Method::direct, 1e-4, observer);
  direct.skip_checks();
  direct.compute(scheduler, {atoms, {std::nullopt, points}, law}, {potentials, values});
  return values;
}

struct Gradients {
  std::vector<double> by_charge, by_position;
};

// Of the loss Σ upstream · potential, to which each atom adds a term of its own.
Gradients expected_gradients(const PotentialProblem& problem, const std::vector<float>& upstream) {
  Gradients expected;
  for (std::size_t i = 0; i < problem.atoms.size(); ++i) {
    Atoms one{{problem.atoms.positions[i]}, {problem.atoms.charges[i]}, {}, {}};
    const auto loss = [&] {
      double sum = 0;
      for (std::size_t t = 0; t < upstream.size(); ++t)
        sum += upstream[t] * reference_potential(one, problem.law, problem.targets.point(t));
      return sum;
    };
    expected.by_charge.push_back(slope(one.charges[0], loss));
    for (double& coordinate : one.positions[0])
      expected.by_position.push_back(slope(coordinate, loss));
  }
  return expected;
}

TEST_ON_EVERY_BACKEND(Backward);

TEST_P(Backward, FieldOfEveryLaw) {
  const Atoms atoms = random_atoms(301, kBackwardBox, 1);
  const std::vector<Vec3> points = random_points(263, kBackwardBox, 2);
  Runtime& device = runtime();
  for (const PairLaw& law : kBackwardLaws) {
    const std::vector<double> expected = expected_field(atoms, law, points);
    for_each_simd_target(
        [&] { EXPECT_LT(error_of(field_on(device, atoms, law, points), expected), 3e-6); });
  }
}

TEST_P(Backward, FieldFarFromZeroInSeveralPiecesAndLaunches) {
  const Vec3 far{9000, -7000, 5000};
  const Atoms atoms = random_atoms(1031, kBackwardBox, 3),
              probes = random_atoms(77, kBackwardBox, 4);
  Runtime& device = runtime({"slab_points=256", "launch_evaluations=1000"});
  EXPECT_LT(error_of(field_on(device, shifted(atoms, far), kBackwardLaws[0],
                              shifted(probes, far).positions),
                     expected_field(atoms, kBackwardLaws[0], probes.positions)),
            3e-6);
}

TEST_P(Backward, AnAtomFeelsNoFieldOfItsOwn) {
  const Atoms pair{{{1, 2, 3}, {1, 2, 5}}, {1, -3}, {}, {}};
  EXPECT_LT(error_of(field_on(runtime(), pair, {}, pair.positions), {0, 0, 0.75, 0, 0, 0.25}),
            1e-6);
}

TEST_P(Backward, GradientsOfEveryLawOnAGridAndAtPoints) {
  const Atoms atoms = random_atoms(37, kBackwardBox, 5);
  const std::vector<Vec3> points = random_points(515, kBackwardGrid.box(), 6);
  Runtime& device = runtime();
  for (const PairLaw& law : kBackwardLaws) {
    for (const Targets& targets : {Targets{kBackwardGrid}, Targets{std::nullopt, points}}) {
      const std::vector<float> upstream = random_floats(targets.count(), 7);
      const Gradients expected = expected_gradients({atoms, targets, law}, upstream);
      for (const Method method : {Method::direct, Method::fast}) {
        SCOPED_TRACE(fmt::format("scale {}, grid {}, fast {}", law.scale, targets.grid.has_value(),
                                 method == Method::fast));
        std::vector<float> by_charge(atoms.size(), NAN), by_position(3 * atoms.size(), NAN);
        CoulombBackward backward(method, 1e-4, warnings);
        backward.compute(device, {atoms, targets, law}, upstream, by_charge, by_position);
        EXPECT_EQ(backward.used_fast(), method == Method::fast);
        EXPECT_LT(error_of(by_charge, expected.by_charge), method == Method::fast ? 1e-4 : 3e-6);
        EXPECT_LT(error_of(by_position, expected.by_position),
                  method == Method::fast ? 1e-4 : 3e-6);
      }
    }
  }
  EXPECT_THAT(warnings.messages, testing::IsEmpty());
}

}  // namespace
}  // namespace darkfield::test
