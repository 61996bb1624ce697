// The promise of `tolerance`, on the shapes that strain it.
#include "app/systems.hpp"
#include "field/coulomb/exact_sum.hpp"
#include "field/coulomb/gaussian_sum.hpp"
#include "field/coulomb/potential.hpp"
#include "io/molecules/molecule_files.hpp"
#include "support/backends.hpp"
#include "support/reference.hpp"

namespace darkfield::test {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::IsEmpty;

struct Outcome {
  double error;
  bool fast;
};

Outcome compute(Scheduler& scheduler, Observer& observer, const Atoms& atoms, const Grid& grid,
                double tolerance, const PairLaw& law = {}, Method method = Method::fast) {
  const Targets targets{grid};
  std::vector<float> values(grid.count(), NAN);
  Potential potential(method, tolerance, observer);
  potential.compute(scheduler, {atoms, targets, law}, {values});
  return {relative_error(atoms, law, targets, values, 1), potential.used_fast()};
}

Atoms two_clusters(const Vec3& apart) {
  Atoms atoms = water_box({18, 18, 18});
  const Atoms other = shifted(random_atoms(500, {{0, 0, 0}, {17, 17, 17}}, 1), apart);
  atoms.positions.insert(atoms.positions.end(), other.positions.begin(), other.positions.end());
  atoms.charges.insert(atoms.charges.end(), other.charges.begin(), other.charges.end());
  return atoms;
}

TEST_ON_EVERY_BACKEND(Tolerance);

TEST_P(Tolerance, HoldsByTheFastMethodOnAwkwardShapes) {
  const Atoms thin = water_box({9, 9, 600}), water = water_box({45, 45, 45});
  const Atoms in_line = two_clusters({1000, 0, 0}), diagonal = two_clusters({577, 577, 577});
  const std::vector<std::tuple<const char*, const Atoms*, Grid>> cases{
      {"long thin box", &thin, grid_round(bounding_box(thin.positions), {1.5, 1.5, 1.5}, 3)},
      {"small grid", &water, centred_cube(water, 13, 0.4)},
      {"coarse grid", &water, centred_cube(water, 13, 17)},
      {"grid outside", &water, {{55, 10, -20}, {1, 1, 1}, {11, 12, 13}}},
      {"clusters in line", &in_line, grid_round(bounding_box(in_line.positions), {2, 2, 2}, 5)},
      {"clusters on a diagonal", &diagonal,
       grid_round(bounding_box(diagonal.positions), {16, 16, 16}, 5)},
  };
  Runtime& scheduler = runtime();
  for (const auto& [name, atoms, grid] : cases) {
    for (const double tolerance : {1e-2, 1e-4}) {
      const Outcome outcome = compute(scheduler, warnings, *atoms, grid, tolerance);
      EXPECT_LT(outcome.error, tolerance) << name;
      EXPECT_TRUE(outcome.fast) << name << " at " << tolerance;
    }
  }
  EXPECT_THAT(warnings.messages, IsEmpty());
  for (const auto& [name, atoms, grid] : cases) {
    EXPECT_LT(compute(scheduler, warnings, *atoms, grid, 1e-5).error, 1e-5) << name;
  }
}

TEST_P(Tolerance, HoldsOnAProteinAndOnNucleicAcid) {
  Runtime& scheduler = runtime();
  for (const Path path : {"/usr/share/apbs/examples/pbsam-barn_bars/barnase.pqr",
                          "/usr/share/apbs/examples/protein-rna/model_outBoxB19.pqr"}) {
    SKIP_WITHOUT(path);
    const Atoms atoms = open_molecule({&path, 1}, warnings).atoms;
    const Grid grid = grid_round(bounding_box(atoms.positions), {1, 1, 1}, 10);
    for (const double tolerance : {1e-2, 1e-3, 1e-4, 1e-5}) {
      const Outcome outcome = compute(scheduler, warnings, atoms, grid, tolerance);
      EXPECT_LT(outcome.error, tolerance) << path;
      EXPECT_TRUE(outcome.fast) << path;
    }
    EXPECT_LT(compute(scheduler, warnings, atoms, grid, 1e-4, {}, Method::direct).error, 1e-6)
        << path;
  }
}

TEST_P(Tolerance, WhereFloatsCannotKeepItTheSumIsInFloat64AndSaysSo) {
  const Grid far{{20000, 0, 0}, {1, 1, 1}, {7, 7, 7}};
  const Outcome outcome = compute(runtime(), warnings, water_box({25, 25, 25}), far, 1e-5);
  EXPECT_LT(outcome.error, 1e-6);
  EXPECT_FALSE(outcome.fast);
  EXPECT_THAT(warnings.messages, Contains(HasSubstr("the fast method cannot")));
  EXPECT_THAT(warnings.messages, Contains(HasSubstr("float64")));
}

// Where charges all but cancel, which backend rounds better is luck, and no fault of a device.
TEST_P(Tolerance, HoldsWhereChargesCancelAndBlamesNoDevice) {
  const Targets far{Grid{{20000, 0, 0}, {1, 1, 1}, {7, 7, 7}}};
  Runtime& scheduler = runtime();
  for (std::uint64_t seed = 1; seed <= 8; ++seed) {
    const Atoms water = water_box({25, 25, 25}, seed);
    std::vector<float> values(far.count());
    Potential(Method::fast, 1e-5, warnings).compute(scheduler, {water, far, {}}, {values});
    EXPECT_LT(relative_error(water, {}, far, values, 1), 1e-5) << seed;
    ASSERT_FALSE(scheduler.fell_back()) << seed;
  }
}

TEST_P(Tolerance, HoldsFarOutInAScreenedField) {
  const Atoms atoms = random_atoms(900, {{0, 0, 0}, {20, 20, 20}}, 2);
  Runtime& scheduler = runtime();
  for (const double distance : {40, 150, 300, 500, 600}) {
    const Grid grid{{distance, 0, 0}, {1, 1, 1}, {9, 9, 9}};
    EXPECT_LT(compute(scheduler, warnings, atoms, grid, 1e-4, {7, false, 0.127}).error, 1e-4)
        << distance;
  }
}

TEST_P(Tolerance, AutoPicksByTheSizeOfTheJob) {
  const Atoms few = random_atoms(10, {{0, 0, 0}, {9, 9, 9}}, 3), many = water_box({120, 120, 120});
  const BackendInfo& info = backend().info();
  const Targets small{centred_cube(few, 40, 0.5)}, large{centred_cube(many, 256, 0.5)};
  EXPECT_FALSE(choose_plan({few, small, {}}, Method::automatic, grade_for(1e-4), info));
  EXPECT_TRUE(choose_plan({many, large, {}}, Method::automatic, grade_for(1e-4), info));
}

double sampled_error(const PotentialProblem& problem, std::size_t wanted,
                     std::vector<float> values) {
  PreparedSum sum(problem);
  return ErrorSample(sum, wanted).error(SumOutputs{values}).relative;
}

TEST(SampledError, CountsZerosAsWrongWhereverAFloatCouldHoldTheValues) {
  const Atoms atom{{{0, 0, 0}}, {1}, {}, {}};
  const Targets targets{Grid{{2, 0, 0}, {1, 1, 1}, {3, 3, 3}}};
  const std::vector<float> zeros(targets.count());
  const auto error = [&](double scale) {
    return sampled_error({atom, targets, {scale}}, 128, zeros);
  };
  EXPECT_DOUBLE_EQ(error(1e-28), 1);
  EXPECT_DOUBLE_EQ(error(1e-36), 1);
  EXPECT_LT(error(1e-46), 1e-8);
}

TEST(NearField, EndsWithNoJumpAndNoKink) {
  for (const PairLaw& law : {PairLaw{}, {1, true}, {1, false, 0.3}, {1, true, 0.3}}) {
    const Grade& grade = kGrades[0];
    const std::vector<Gaussian> terms = gaussian_sum(law, grade.narrowest, grade.per_octave, 100);
    const auto far = [&](double s2) {
      double sum = 0;
      for (const auto& [t, weight] : terms) sum += weight * std::exp(-t * t * s2);
      return sum;
    };
    const NearField near = fit_near_field(law, far, grade.cutoff, grade.degree);
    for (const double x : {1.0, 0.999}) {
      double value = 0;
      for (int k = near.degree; k >= 0; --k) value = value * x + near.coefficients[k];
      EXPECT_NEAR(value + law(grade.cutoff * grade.cutoff * (x + 1) / 2), 0, 1e-7);
    }
  }
}

TEST(SampledError, SeesAnErrorRoundOneLargeChargeAmongMany) {
  Atoms atoms = water_box({45, 45, 45});
  atoms.charges[4000] = 300;
  const std::vector<Vec3> points = random_points(6000, bounding_box(atoms.positions), 1);
  for (const Targets& targets : {Targets{centred_cube(atoms, 20, 2.2)}, {std::nullopt, points}}) {
    std::vector<float> values;
    std::vector<Vec3> all;
    for (std::size_t i = 0; i < targets.count(); ++i) all.push_back(targets.point(i));
    for (const ExactValue& exact : exact_sum(atoms, {}, all)) {
      const bool close = distance_squared(all[values.size()], atoms.positions[4000]) < 16;
      values.push_back(static_cast<float>(exact.potential * (close ? 1.01 : 1)));
    }
    const double actual = sampled_error({atoms, targets, {}}, all.size(), values);
    EXPECT_NEAR(sampled_error({atoms, targets, {}}, 128, values), actual, actual / 2);
  }
}

TEST(SampledError, SeesAnErrorThatOnlyASmallMoleculeInALargeGridHas) {
  const Atoms atoms = water_box({12, 12, 12});
  const Targets targets{centred_cube(atoms, 60, 2)};
  std::vector<float> values(targets.count());
  for (std::size_t i = 0; i < values.size(); ++i) {
    const Vec3 point = targets.point(i);
    const bool inside = distance_squared(point, {6, 6, 6}) < 64;
    values[i] = static_cast<float>(reference_potential(atoms, {}, point) * (inside ? 1.01 : 1));
  }
  const double actual = relative_error(atoms, {}, targets, values, 1, values.size());
  EXPECT_NEAR(sampled_error({atoms, targets, {}}, 128, values), actual, 0.4 * actual);
}

}  // namespace
}  // namespace darkfield::test
