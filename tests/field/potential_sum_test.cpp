// The direct and the fast sum straight from a backend, without the error check and its retries.
#include "field/coulomb/potential_sum.hpp"

#include "app/systems.hpp"
#include "base/threads.hpp"
#include "field/coulomb/exact_sum.hpp"
#include "support/backends.hpp"
#include "support/reference.hpp"

namespace darkfield::test {
namespace {

const Box kBox{{-9, 2, -4}, {12, 19, 21}};
const Grid kOddGrid{{-11.3, 0.7, -6.1}, {1.37, 0.93, 0.71}, {19, 21, 37}};
const std::vector<PairLaw> kLaws{
    {560, false}, {140, true}, {7, false, 0.127}, {7, true, 0.127, 0.8}, {10, false, 0, 1}};

std::vector<float> sum_on(Backend& backend, const PotentialProblem& problem, Method method,
                          double tolerance = 1e-4) {
  const auto plan = choose_plan(problem, method, grade_for(tolerance), backend.info());
  EXPECT_EQ(plan.has_value(), method == Method::fast);
  PotentialSum sum(backend);
  sum.load(problem, plan);
  std::vector<float> values(problem.targets.count(), NAN);
  for (Range piece; piece.first < values.size(); piece.first += piece.count) {
    piece.count = sum.piece({piece.first, values.size() - piece.first});
    sum.evaluate(piece, [](double) {}).download({&values[piece.first], piece.count});
  }
  return values;
}

double error_on(Backend& backend, const Atoms& atoms, const Targets& targets, const PairLaw& law,
                Method method, double tolerance = 1e-4) {
  return relative_error(atoms, law, targets,
                        sum_on(backend, {atoms, targets, law}, method, tolerance),
                        method == Method::fast ? 1 : 0);
}

TEST_ON_EVERY_BACKEND(Sums);

TEST_P(Sums, EveryLawOnAGridAndAtPoints) {
  const Atoms atoms = random_atoms(601, kBox, 1);
  const std::vector<Vec3> points = random_points(333, kOddGrid.box(), 2);
  Backend& device = backend();
  for_each_simd_target([&] {
    for (const PairLaw& law : kLaws) {
      for (const Targets& targets : {Targets{kOddGrid}, Targets{std::nullopt, points}}) {
        SCOPED_TRACE(fmt::format("scale {}, squared {}, grid {}", law.scale, law.squared,
                                 targets.grid.has_value()));
        EXPECT_LT(error_on(device, atoms, targets, law, Method::direct), 2e-6);
        EXPECT_LT(error_on(device, atoms, targets, law, Method::fast), 5e-5);
      }
    }
  });
}

TEST_P(Sums, AnyAtomCountAndGridSize) {
  Backend& device = backend();
  for (const std::size_t count : {1, 2, 127, 129, 257}) {
    const Atoms atoms = random_atoms(count, kBox, count);
    for (const Size3& size : {Size3{1, 1, 1}, Size3{1, 1, 67}, Size3{33, 1, 2}, Size3{3, 17, 1}}) {
      const Targets targets{Grid{{-20, 0, 0}, {0.9, 0.9, 0.4}, size}};
      EXPECT_LT(error_on(device, atoms, targets, {}, Method::direct), 5e-6) << count;
      EXPECT_LT(error_on(device, atoms, targets, {}, Method::fast), 1e-4) << count;
    }
  }
}

TEST_P(Sums, FarFromZeroLosesNothing) {
  Backend& device = backend();
  for (const double far : {1e4, -9e6}) {
    const Atoms atoms = shifted(water_box({20, 20, 20}), {far, -far, far});
    const Targets grid{centred_cube(atoms, 23, 0.93)};
    const std::vector<Vec3> points = random_points(100, grid.box(), 3);
    for (const Targets& targets : {grid, Targets{std::nullopt, points}}) {
      EXPECT_LT(error_on(device, atoms, targets, {}, Method::direct), 2e-6);
      EXPECT_LT(error_on(device, atoms, targets, {}, Method::fast), 1e-4);
    }
  }
}

TEST_P(Sums, APointOnAnAtomGetsOnlyTheOthers) {
  Atoms atoms = random_atoms(300, kBox, 4);
  const Size3 index{7, 9, 20};
  atoms.positions[270] = kOddGrid.point(index);
  Backend& device = backend();
  for (const Method method : {Method::direct, Method::fast}) {
    const double expected = reference_potential(atoms, {}, atoms.positions[270]);
    const Targets grid{kOddGrid}, themselves{std::nullopt, atoms.positions};
    EXPECT_NEAR(sum_on(device, {atoms, grid, {}}, method)[flatten(index, kOddGrid.size)], expected,
                1e-4);
    EXPECT_LT(
        relative_error(atoms, {}, themselves, sum_on(device, {atoms, themselves, {}}, method)),
        1e-4);
  }
}

TEST_P(Sums, APointAHairFromAnAtomIsAccurateAnywhereInATile) {
  const Grid coarse{{-3.3, 0.1, 7}, {2.3, 3.1, 2.7}, {9, 17, 17}};
  Backend& device = backend();
  for (const Size3& index : {Size3{0, 0, 0}, Size3{7, 15, 15}, Size3{5, 11, 13}}) {
    const Atoms atom = shifted({{coarse.point(index)}, {1}, {}, {}}, {0.001, -0.002, 0.001});
    EXPECT_LT(
        relative_error(atom, {}, {coarse}, sum_on(device, {atom, {coarse}, {}}, Method::direct), 0,
                       coarse.count()),
        3e-7);
  }
}

TEST_P(Sums, EverySinglePairIsAccurateFromNearToFar) {
  const Targets line{Grid{{1, 0.3, -0.2}, {0.25, 0.25, 0.25}, {401, 3, 2}}};
  const Atoms atom{{{0, 0, 0}}, {1}, {}, {}};
  Backend& device = backend();
  for (const PairLaw& law : {PairLaw{1, false}, PairLaw{1, true}, PairLaw{1, false, 0.01}}) {
    const std::vector<float> values = sum_on(device, {atom, line, law}, Method::direct);
    for (std::size_t i = 0; i < values.size(); ++i) {
      ASSERT_NEAR(values[i] / reference_potential(atom, law, line.point(i)), 1,
                  law.squared ? 1.2e-6 : 6e-7)
          << i;
    }
  }
}

TEST_P(Sums, SlabsOfPlanesRowsAndPartsOfRows) {
  const Atoms atoms = random_atoms(1100, kBox, 5);
  const std::vector<Vec3> points = random_points(50, kBox, 6);
  const Grid grid{{-5, 3, 0}, {1.1, 2, 0.9}, {11, 5, 23}};
  for (const char* slab : {"slab_points=1100", "slab_points=50", "slab_points=17"}) {
    Backend& device = backend({slab, "launch_evaluations=1"});
    for (const Targets& targets : {Targets{grid}, Targets{std::nullopt, points}}) {
      EXPECT_LT(error_on(device, atoms, targets, {}, Method::direct), 2e-6) << slab;
      EXPECT_LT(error_on(device, atoms, targets, {}, Method::fast), 5e-5) << slab;
    }
  }
}

TEST_P(Sums, OtherTilesAndGroups) {
  const Atoms atoms = random_atoms(400, kBox, 7);
  Backend& device = backend({"direct_group=3,1,5", "direct_tile=1,3,2", "near_group=1,3,11",
                             "near_tile=2,1,3", "group=16", "band_rows=4"});
  EXPECT_LT(error_on(device, atoms, {kOddGrid}, {}, Method::direct), 2e-6);
  EXPECT_LT(error_on(device, atoms, {kOddGrid}, {}, Method::fast), 5e-5);
}

TEST_P(Sums, EachGradeKeepsItsToleranceOnWater) {
  const Atoms water = water_box({37, 41, 43});
  const std::vector<Vec3> points = random_points(500, bounding_box(water.positions), 8);
  Backend& device = backend();
  for (const double tolerance : {1e-2, 1e-3, 1e-4, 1e-5}) {
    for (const Targets& targets :
         {Targets{centred_cube(water, 45, 0.9)}, Targets{std::nullopt, points}}) {
      EXPECT_LT(error_on(device, water, targets, {}, Method::fast, tolerance), tolerance);
    }
  }
}

TEST_P(Sums, RerunsAndThreadCountsGiveTheSameBits) {
  const Atoms water = water_box({70, 70, 70});
  const Targets targets{centred_cube(water, 21, 3)};
  const int threads = thread_count();
  for (const Method method : {Method::direct, Method::fast}) {
    set_thread_count(1);
    const std::vector<float> first = sum_on(backend(), {water, targets, {}}, method);
    set_thread_count(3);
    EXPECT_EQ(sum_on(backend(), {water, targets, {}}, method), first);
  }
  set_thread_count(threads);
}

TEST_P(Sums, LargeTransfersArriveWhole) {
  const std::vector<float> sent = random_floats(1'300'001, 9);
  Array<float> array(backend({"pinned_mib=2"}));
  array.upload(sent);
  std::vector<float> received(sent.size());
  array.download(received);
  EXPECT_EQ(received, sent);
}

TEST_P(Sums, TheCeilingKernelRuns) {
  Backend& device = backend();
  EXPECT_GT(device.ops<PotentialOps>().take_roots(), 1e6);
  device.finish();
}

TEST(ExactSum, MatchesThePlainLoopToRounding) {
  const Atoms atoms = random_atoms(5001, kBox, 10);
  std::vector<Vec3> points = random_points(67, kBox, 11);
  points[3] = atoms.positions[4000];
  for (const PairLaw& law : kLaws) {
    const std::vector<ExactValue> values = exact_sum(atoms, law, points);
    for (std::size_t i = 0; i < points.size(); ++i) {
      EXPECT_NEAR(values[i].potential, reference_potential(atoms, law, points[i]),
                  1e-10 * law.scale);
    }
    EXPECT_EQ(values[3].nearest_squared, 0);
  }
}

}  // namespace
}  // namespace darkfield::test
