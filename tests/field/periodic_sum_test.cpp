// Particle-mesh Ewald straight from a backend, and the Ewald sum in float64, against the
// textbook's.
#include "app/systems.hpp"
#include "base/random.hpp"
#include "base/threads.hpp"
#include "field/coulomb/potential.hpp"
#include "support/backends.hpp"
#include "support/reference.hpp"

namespace darkfield::test {
namespace {

// Cubic, a dodecahedron, left-handed, far from reduced, a needle, and smaller than any cutoff.
const std::vector<Cell> kOddCells{
    {{Vec3{17, 0, 0}, Vec3{0, 17, 0}, Vec3{0, 0, 17}}},
    {{Vec3{19, 0, 0}, Vec3{0, 19, 0}, Vec3{9.5, 9.5, 13.435}}},
    {{Vec3{1, 14, 2}, Vec3{16, -3, 1}, Vec3{-4, 2, 15}}},
    {{Vec3{13, 0, 0}, Vec3{41, 12, 0}, Vec3{-30, 50, 14}}},
    {{Vec3{6, 0, 0}, Vec3{1, 7, 0}, Vec3{2, -3, 61}}},
    {{Vec3{2.1, 0.2, 0}, Vec3{0.7, 1.9, 0.1}, Vec3{0.3, -0.5, 2.3}}},
};
const Box kSeveralCells{{-40, -30, -50}, {35, 45, 30}};

struct CellSums {
  std::vector<float> values, electric;
  Matrix3 virial{};
  bool operator==(const CellSums&) const = default;
};

CellSums unchecked_sums(Scheduler& scheduler, const PotentialProblem& problem,
                        Method method = Method::fast) {
  const std::size_t count = problem.targets.count();
  CellSums sums{std::vector<float>(count, NAN),
                std::vector<float>(problem.targets.grid ? 0 : 3 * count, NAN)};
  Observer observer;
  Potential potential(method, 1e-4, observer);
  potential.skip_checks();
  potential.compute(scheduler, problem,
                    {sums.values, sums.electric, problem.on_atoms() ? &sums.virial : nullptr});
  EXPECT_EQ(potential.used_fast(), method == Method::fast);
  return sums;
}

CellSums textbook_sums(const PotentialProblem& problem) {
  CellSums sums;
  for (const ExactValue& value : reference_ewald(problem)) {
    sums.values.push_back(static_cast<float>(value.potential));
    if (!problem.targets.grid)
      sums.electric.insert(sums.electric.end(), value.electric.begin(), value.electric.end());
  }
  return sums;
}

template <class Numbers>
double rms_difference(const Numbers& got, const Numbers& expected) {
  double error = 0, size = 1e-300;
  for (std::size_t i = 0; i < expected.size(); ++i) {
    error += std::pow(got[i] - expected[i], 2);
    size += std::pow(expected[i], 2);
  }
  return std::sqrt(error / size);
}

void expect_sums(const CellSums& got, const CellSums& expected, double limit) {
  EXPECT_LT(rms_difference(got.values, expected.values), limit);
  EXPECT_LT(rms_difference(got.electric, expected.electric), limit);
}

TEST(Cells, TheNearestImageIsTheShortestOfAll) {
  for (const Cell& cell : kOddCells) {
    const NearestImage nearest(cell);
    for (const Vec3& offset : random_points(40, kSeveralCells, 1)) {
      const Vec3 found = nearest(offset);
      for (const double turns : times(cell.reciprocal(), difference(found, offset)))
        EXPECT_NEAR(turns, std::round(turns), 1e-9);
      for (std::size_t n = 0; n < 125; ++n) {
        const auto [i, j, k] = unflatten(n, {5, 5, 5});
        const Vec3 shift =
            times(Vec3{double(i) - 2, double(j) - 2, double(k) - 2}, cell.reduced().edges);
        ASSERT_LE(length_of(found), length_of(difference(found, shift)) + 1e-9);
      }
    }
  }
}

TEST(Cells, ASearchOfTheBinsMeetsEachAtomInRangeOnce) {
  Random random{3};
  const Atoms atoms = random_atoms(2001, kSeveralCells, 2);
  for (const Cell& cell : kOddCells) {
    BinnedAtoms binned;
    binned.load(cell, atoms, 1);
    const NearestImage nearest(cell);
    for (const Vec3& point : random_points(12, kSeveralCells, 4)) {
      const double cutoff =
          binned.cell.longest_cutoff * static_cast<double>(1 + random.below(8)) / 8;
      std::vector<int> visits(atoms.size());
      binned.bins.for_each_run(
          binned.sorted.starts().data(), to_fixed_fractions(times(binned.cell.reciprocal, point)),
          {}, static_cast<float>(cutoff), [&](std::uint32_t first, std::uint32_t end) {
            while (first < end) ++visits[binned.sorted.order()[first++]];
          });
      for (std::size_t i = 0; i < atoms.size(); ++i) {
        ASSERT_LE(visits[i], 1);
        ASSERT_TRUE(visits[i] == 1 ||
                    length_of(nearest(difference(point, atoms.positions[i]))) > 0.9999 * cutoff);
      }
    }
  }
}

TEST_ON_EVERY_BACKEND(Periodic);

TEST_P(Periodic, AtTheAtomsOfOddCells) {
  const Atoms atoms = random_atoms(53, kSeveralCells, 5);
  const Targets targets{std::nullopt, atoms.positions};
  Runtime& device = runtime();
  for (const Cell& cell : kOddCells) {
    const PotentialProblem problem{atoms, targets, {1.7}, Boundary::periodic, cell};
    const CellSums expected = textbook_sums(problem);
    for_each_simd_target([&] {
      const CellSums mesh = unchecked_sums(device, problem),
                     exact = unchecked_sums(device, problem, Method::direct);
      expect_sums(mesh, expected, 5e-5);
      expect_sums(exact, expected, 3e-7);
      for (int a = 0; a < 3; ++a) {
        const double size = length_of({exact.virial[0][0], exact.virial[1][1], exact.virial[2][2]});
        EXPECT_LT(length_of(difference(mesh.virial[a], exact.virial[a])), 1e-4 * size);
      }
    });
  }
}

TEST_P(Periodic, GridsAlongTheEdgesUprightTurnedAndCoarseInSlabs) {
  const Cell& cell = kOddCells[1];
  const Atoms atoms = random_atoms(29, kSeveralCells, 6);
  const Grid upright{{-3.1, 0.4, 9.7}, {0.61, 0.53, 0.47}, {9, 3, 7}};
  Grid along = upright, turned = upright, coarse = upright;
  for (int a = 0; a < 3; ++a) along.axes[a] = moved({}, cell.edges[a], 1 / cell.lengths()[a]);
  turned.axes = {Vec3{0.6, 0, 0.8}, Vec3{0, 1, 0}, Vec3{-0.8, 0, 0.6}};
  coarse.spacing = {7, 9, 11};
  Runtime &whole = runtime(), &in_slabs = runtime({"slab_points=50"});
  for (const Grid& grid : {upright, along, turned, coarse}) {
    const Targets targets{grid};
    const PotentialProblem problem{atoms, targets, {1.7}, Boundary::periodic, cell};
    const CellSums expected = textbook_sums(problem);
    for_each_simd_target([&] { expect_sums(unchecked_sums(whole, problem), expected, 2e-5); });
    expect_sums(unchecked_sums(in_slabs, problem), expected, 2e-5);
  }
}

TEST_P(Periodic, WaterInPiecesAndLaunchesOnAnyThreads) {
  const Atoms water = water_box({47, 44, 50});
  const Targets targets{std::nullopt, water.positions};
  const PotentialProblem problem{
      water, targets, {}, Boundary::periodic, {{Vec3{47, 0, 0}, Vec3{0, 44, 0}, Vec3{0, 0, 50}}}};
  const CellSums whole = unchecked_sums(runtime(), problem);
  const CellSums pieces =
      unchecked_sums(runtime({"slab_points=1500", "launch_evaluations=1000"}), problem);
  expect_sums(pieces, whole, 1e-6);
  for (int a = 0; a < 3; ++a) EXPECT_LT(rms_difference(pieces.virial[a], whole.virial[a]), 1e-6);

  PreparedSum prepared(problem, true);
  CellSums copy = whole;
  EXPECT_LT(ErrorSample(prepared, 64).error(SumOutputs{copy.values, copy.electric}).relative, 1e-5);
  const int threads = thread_count();
  set_thread_count(threads == 1 ? 3 : 1);
  EXPECT_TRUE(unchecked_sums(runtime(), problem) == whole);
  set_thread_count(threads);
}

// A device spreads in 32-bit words, which this overflows many times.
TEST_P(Periodic, ManyChargesInOnePlace) {
  const std::vector<Vec3> points = random_points(31, kSeveralCells, 7);
  const Targets targets{std::nullopt, points};
  const Atoms one{{{1, 2, 3}, {9, 4, -5}}, {900, -900}, {}, {}};
  Atoms many;
  for (std::size_t i = 0; i < 1800; ++i) {
    many.positions.push_back(one.positions[i % 2]);
    many.charges.push_back(one.charges[i % 2] / 900);
  }
  expect_sums(unchecked_sums(runtime(), {many, targets, {}, Boundary::periodic, kOddCells[0]}),
              textbook_sums({one, targets, {}, Boundary::periodic, kOddCells[0]}), 1e-4);
}

TEST_P(Periodic, OpenFieldsAndSmearingByTheFastMethod) {
  const Atoms water = water_box({25, 21, 23});
  const Targets targets{std::nullopt, water.positions};
  Runtime& device = runtime();
  for (const PairLaw& law : {PairLaw{}, PairLaw{.skips_self = true, .smearing = 0.8}}) {
    const PotentialProblem problem{water, targets, law};
    PreparedSum prepared(problem, true);
    const ErrorSample sample(prepared, 200);
    for_each_simd_target([&] {
      CellSums sums = unchecked_sums(device, problem);
      EXPECT_LT(sample.error(SumOutputs{sums.values, sums.electric}).relative, 1e-4);
    });
  }
}

}  // namespace
}  // namespace darkfield::test
