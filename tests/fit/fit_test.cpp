// Bonds, constraints, the least-squares solver and rounding.
#include <numbers>
#include <numeric>

#include "fit/io/charge_writers.hpp"
#include "fit/reference/conformers.hpp"
#include "fit/solver/least_squares.hpp"
#include "support/files.hpp"
#include "support/reference.hpp"

namespace darkfield::test {
namespace {

using testing::DoubleNear;
using testing::ElementsAre;
using testing::Pointwise;
using Groups = std::vector<AtomGroup>;

BondGraph graph_of(std::vector<std::uint8_t> elements,
                   const std::vector<std::pair<std::size_t, std::size_t>>& bonds) {
  BondGraph graph{std::move(elements), {}};
  graph.neighbours.resize(graph.size());
  for (const auto& [a, b] : bonds) {
    graph.neighbours[a].push_back(b);
    graph.neighbours[b].push_back(a);
  }
  return graph;
}

// CH3, then C with its two O.
const BondGraph kAcetate =
    graph_of({6, 1, 1, 1, 6, 8, 8}, {{0, 1}, {0, 2}, {0, 3}, {0, 4}, {4, 5}, {4, 6}});

TEST(Bonds, AHydrogenBindsOnlyItsNearestAtomAndASiteNothing) {
  const std::vector<std::uint8_t> elements{8, 1, 8, 0, 17, 17};
  const std::vector<Vec3> at{{0, 0, 0},   {1.1, 0, 0}, {2.4, 0, 0},
                             {0, 0.3, 0}, {0, 0, 9},   {0, 0, 11}};
  EXPECT_EQ(find_bonds(elements, at).neighbours, (Groups{{1}, {0}, {}, {}, {5}, {4}}));
}

TEST(Bonds, EquivalentAtomsAndMethyls) {
  EXPECT_EQ(equivalent_atoms(kAcetate), (Groups{{1, 2, 3}, {5, 6}}));
  EXPECT_EQ(methyls_and_methylenes(kAcetate), (Groups{{0, 1, 2, 3}}));
  const BondGraph formaldehyde = graph_of({6, 8, 1, 1}, {{0, 1}, {0, 2}, {0, 3}});
  EXPECT_EQ(methyls_and_methylenes(formaldehyde), (Groups{{0, 2, 3}}));
}

TEST(Bonds, RingsOfDifferentSizesAreNotEquivalent) {
  const BondGraph rings =
      graph_of({6, 6, 6, 6, 6, 6, 6}, {{0, 1}, {1, 2}, {2, 0}, {3, 4}, {4, 5}, {5, 6}, {6, 3}});
  EXPECT_EQ(equivalent_atoms(rings), (Groups{{0, 1, 2}, {3, 4, 5, 6}}));
}

TEST(Bonds, SybylTypesAndOrders) {
  EXPECT_THAT(sybyl_topology(kAcetate).types,
              ElementsAre("C.3", "H", "H", "H", "C.2", "O.co2", "O.co2"));
  // Cyanoformamide: N≡C-C(=O)-NH2.
  const Mol2Topology amide = sybyl_topology(
      graph_of({7, 6, 6, 8, 7, 1, 1}, {{0, 1}, {1, 2}, {2, 3}, {2, 4}, {4, 5}, {4, 6}}));
  EXPECT_THAT(amide.types, ElementsAre("N.1", "C.1", "C.2", "O.2", "N.am", "H", "H"));
  std::vector<int> orders(amide.bonds.size());
  std::ranges::transform(amide.bonds, orders.begin(), &Mol2Topology::Bond::order);
  EXPECT_THAT(orders, ElementsAre(3, 1, 2, 1, 1, 1));
}

TEST(Constraints, RepeatsPassAndAContradictionNamesOnlyItsCauses) {
  ConstraintSet set(6);
  set.add(sum_of({0, 1}, 1, "first"));
  set.add(sum_of({4, 5}, 0, "bystander"));
  set.add(sum_of({2, 3}, -0.25, "second"));
  set.add(sum_of({0, 1, 2, 3}, 0.75, "implied"));
  EXPECT_EQ(set.solutions().free, 3U);
  EXPECT_ERROR(set.add(sum_of({0, 1, 2, 3}, 0, "total")),
               "total contradicts first together with second");
  EXPECT_EQ(set.fixed_value(1), std::nullopt);
  set.add(sum_of({0}, 0.25, "frozen"));
  EXPECT_EQ(set.fixed_value(1), 0.75);
}

struct Synthetic {
  Synthetic(std::size_t count, std::size_t point_count, const PairLaw& pair_law)
      : atoms(random_atoms(count, {{0, 0, 0}, {7, 7, 7}}, 1)),
        points(random_points(point_count, {{-3, -3, -3}, {10, 10, 10}}, 2)),
        equations(count) {
    for (const Vec3& point : points) values.push_back(reference_potential(atoms, pair_law, point));
    equations.add(pair_law, atoms.positions, 0, points, values, 1);
  }
  Atoms atoms;
  std::vector<Vec3> points;
  std::vector<double> values;
  NormalEquations equations;
};

TEST(LeastSquaresFit, RecoversTheChargesBehindAPotentialOfEveryLaw) {
  for (const PairLaw& law : {PairLaw{0.5}, {2, true}, {1, false, 0.2, 0.7}}) {
    const Synthetic made(37, 11'003, law);
    const LeastSquares fit =
        solve_least_squares(made.equations, ConstraintSet(37), {std::vector<double>(37)});
    EXPECT_TRUE(fit.converged && fit.determined);
    EXPECT_THAT(fit.charges, Pointwise(DoubleNear(1e-7), made.atoms.charges));
    EXPECT_LT(made.equations.relative_error(fit.charges), 1e-6);
  }
}

TEST(LeastSquaresFit, NoMoveThatKeepsTheConstraintsLowersTheRestrainedLoss) {
  const PairLaw law{0.5};
  Synthetic made(7, 301, law);
  std::vector<Constraint> rows{sum_of({0, 1, 2, 3, 4, 5, 6}, -1, "total"),
                               sum_of({6}, 0.3, "frozen")};
  add_equal({0, 1}, "equal", rows);
  ConstraintSet set(7);
  for (const Constraint& row : rows) set.add(row);
  const std::vector<double> q =
      solve_least_squares(made.equations, set, {std::vector(7, 0.4)}).charges;
  EXPECT_NEAR(std::accumulate(q.begin(), q.end(), 0.0), -1, 1e-13);
  EXPECT_NEAR(q[0], q[1], 1e-14);
  EXPECT_NEAR(q[6], 0.3, 1e-14);

  const auto loss = [&](const std::vector<double>& move, double by) {
    double sum = 0;
    for (std::size_t i = 0; i < 7; ++i) {
      made.atoms.charges[i] = q[i] + by * move[i];
      sum += 0.4 * std::hypot(made.atoms.charges[i], 0.1);
    }
    for (std::size_t p = 0; p < made.points.size(); ++p)
      sum += std::pow(made.values[p] - reference_potential(made.atoms, law, made.points[p]), 2) / 2;
    return sum;
  };
  for (const std::vector<double>& move : std::vector<std::vector<double>>{{1, 1, -2, 0, 0, 0, 0},
                                                                          {0, 0, 1, -1, 0, 0, 0},
                                                                          {0, 0, 0, 1, -1, 0, 0},
                                                                          {0, 0, 0, 0, 1, -1, 0}}) {
    EXPECT_NEAR((loss(move, 1e-6) - loss(move, -1e-6)) / 2e-6, 0, 1e-7);
  }
}

TEST(LeastSquaresFit, TwoSitesInOnePlaceShareTheirCharge) {
  const Synthetic made(1, 50, {});
  NormalEquations twice(2);
  twice.add({}, std::vector(2, made.atoms.positions[0]), 0, made.points, made.values, 1);
  const LeastSquares fit = solve_least_squares(twice, ConstraintSet(2), {{0, 0}});
  EXPECT_TRUE(fit.converged && !fit.determined);
  EXPECT_THAT(fit.charges, testing::Each(DoubleNear(made.atoms.charges[0] / 2, 1e-3)));
}

TEST(LeastSquaresFit, ChargesThatDistantPointsCannotTellApartStaySmall) {
  const Atoms atoms = random_atoms(101, {{0, 0, 0}, {7, 7, 7}}, 3);
  const std::vector<Vec3> points = random_points(999, {{20, -30, -30}, {60, 30, 30}}, 4);
  std::vector<double> values(points.size());
  for (std::size_t i = 0; i < points.size(); ++i)
    values[i] = reference_potential(atoms, {}, points[i]) + (i % 2 == 0 ? 1e-6 : -1e-6);
  NormalEquations equations(atoms.size());
  equations.add({}, atoms.positions, 0, points, values, 1);
  const LeastSquares fit =
      solve_least_squares(equations, ConstraintSet(101), {std::vector<double>(101)});
  EXPECT_TRUE(fit.converged && !fit.determined);
  EXPECT_THAT(fit.charges, testing::Each(DoubleNear(0, 1)));
  EXPECT_LT(equations.relative_error(fit.charges), 1e-4);
}

TEST(Rounding, KeepsTheTotalEqualChargesAndFrozenOnes) {
  const std::vector<double> charges{-0.9174544, 0.0793636, 0.0793636, 0.0793636, 0.0793636, 0.6};
  EXPECT_THAT(round_charges(charges, 6, {}, {{0, 1, 2, 3, 4, 5}}),
              ElementsAre(-0.917456, 0.079364, 0.079364, 0.079364, 0.079364, 0.6));
}

TEST(Rounding, SplitsEqualChargesOnlyWhereItMust) {
  const std::vector<double> rounded =
      round_charges(std::vector(7, 1.0 / 7), 2, {}, {{0, 1, 2, 3, 4, 5, 6}});
  EXPECT_EQ(std::ranges::count(rounded, 0.15), 2);
  EXPECT_EQ(std::ranges::count(rounded, 0.14), 5);
}

TEST(Rounding, KeepsGroupSums) {
  const std::vector<double> charges{0.114, 0.124, -0.238, 0.336, 0.346, -0.682};
  const std::vector<double> q = round_charges(charges, 2, {{0, 1, 2}}, {{0, 1, 2, 3, 4, 5}});
  EXPECT_NEAR(q[0] + q[1] + q[2], 0, 1e-12);
  EXPECT_NEAR(q[3] + q[4] + q[5], 0, 1e-12);
  EXPECT_THAT(q, Pointwise(DoubleNear(0.01), charges));
}

TEST(ShellSamples, LieInTheShellsAtTheirDensityWhateverTheGrid) {
  const std::vector<std::uint8_t> oxygen{8};
  const std::vector<Vec3> centre{{0.1, 0.2, 0.3}};
  const double area =
      4 * std::numbers::pi * 1.4 * 1.4 * (1.4 * 1.4 + 1.6 * 1.6 + 1.8 * 1.8 + 2 * 2);
  for (const double step : {0.1, 0.2}) {
    const auto side = static_cast<std::size_t>(8 / step);
    const Grid grid{{-4, -4, -4}, {step, step, step}, {side, side + 1, side + 2}};
    const ShellSample sample = sample_shells(grid, oxygen, centre, {});
    EXPECT_NEAR(static_cast<double>(sample.points.size()), area, 0.05 * area);
    EXPECT_EQ(sample.missing, 0);
    for (const std::size_t i : sample.points) {
      const double r = std::sqrt(distance_squared(grid.point(i), centre[0]));
      EXPECT_TRUE(r >= 1.4 * 1.4 && r < 2 * 1.4 + step) << r;
    }
  }
}

}  // namespace
}  // namespace darkfield::test
