#include "contacts/solver/pgs.hpp"

#include <fmt/format.h>

#include <cmath>
#include <numeric>
#include <set>

#include "base/threads.hpp"
#include "contacts/constraint_check.hpp"
#include "contacts/io/row_file.hpp"
#include "contacts/problems.hpp"
#include "contacts/scenes.hpp"
#include "contacts/solver/colouring.hpp"
#include "support/backends.hpp"

namespace darkfield::test {
namespace {

using Tune = std::vector<std::string>;
using Values = std::vector<double>;

// The default domains; many small ones; and one shared among all threads or work-groups.
const std::vector<Tune> kSchedules{{}, {"pgs_domain_rows=1"}, {"pgs_shared_rows=0"}};

PgsResult solve(Scheduler& scheduler, const ConstraintProblem& problem,
                const PgsSettings& settings = {1e-12}, std::span<const double> start = {}) {
  const PgsInput input{problem, start};
  return solve_constraints(scheduler, {&input, 1}, settings).at(0);
}

auto near(const Values& expected, double tolerance) {
  return testing::Pointwise(testing::DoubleNear(tolerance), expected);
}

Values dense_solution(const DenseProblem& dense) {
  std::vector<std::uint32_t> order(dense.q.size());
  std::iota(order.begin(), order.end(), 0);
  Values r(order.size());
  for (int sweep = 0; sweep < 400; ++sweep) dense.sweep(order, 1, r);
  return r;
}

// Checks Signorini's and Coulomb's laws, and returns how many contacts separate, stick and slide.
std::array<int, 3> expect_coulomb(const DenseProblem& dense, const PgsResult& result) {
  constexpr double kSmall = 1e-8;
  const Values u = dense.velocities(result.r), &r = result.r;
  EXPECT_THAT(result.u, near(u, 1e-11));
  std::array<int, 3> kinds{};
  for (std::size_t i = 0; i < r.size(); i += 3) {
    const double radius = dense.problem.friction[i / 3] * r[i];
    const double slip = std::hypot(u[i + 1], u[i + 2]);
    EXPECT_GE(r[i], 0);
    EXPECT_NEAR(std::min(r[i], u[i]), 0, kSmall);
    EXPECT_LE(std::hypot(r[i + 1], r[i + 2]), radius + kSmall);
    for (const int k : {1, 2}) EXPECT_NEAR(r[i + k] * slip, -radius * u[i + k], kSmall);
    ++kinds[r[i] < kSmall ? 0 : slip < kSmall ? 1 : 2];
  }
  return kinds;
}

double weight_on_the_ground(const ConstraintProblem& problem, const PgsResult& result) {
  double sum = 0;
  for (std::size_t i = 0; i < problem.size(); ++i) {
    if (problem.rows[i].body[1] == kWorld) sum += problem.rows[i].jacobian[0][2] * result.r[i];
  }
  return sum / (kGravity * Scene().step);
}

std::string row_file_summary(const Path& path) {
  const ConstraintProblem problem = read_row_file(path).problem;
  return fmt::format("{};{}", fmt::join(problem.bodies.at(0).velocity, " "),
                     fmt::join(problem.rows.at(0).jacobian[0], " "));
}

const TextSample row_file_sample = other_text_samples.emplace_back(
    TextSample{"a.rows", row_file_summary, "0 0 -1.5 0 0 0;0 0 0.25 0 0 0",
               "version 1 bodies 1 rows 1\nbody 1 1 1 1 0 0 0 0 0 -1.5 0 0 0\n"
               "row 0 -1 0 0 0.25 0 0 0 0 0 0 0 0 0 0 0 0 inf -1\n"});

TEST_ON_EVERY_BACKEND(Pgs);

TEST_P(Pgs, BoundedRowsMatchADenseSolve) {
  for (const auto& [bodies, rows] : {std::pair{1, 1}, {2, 41}, {37, 131}, {301, 97}}) {
    const DenseProblem dense = random_rows(rows, bodies, rows);
    const Values expected = dense_solution(dense);
    for (const Tune& tune : kSchedules) {
      Runtime& scheduler = runtime(tune);
      for_each_simd_target([&] {
        const PgsResult result = solve(scheduler, dense.problem);
        EXPECT_TRUE(result.converged);
        EXPECT_THAT(result.r, near(expected, 1e-9));
        EXPECT_THAT(result.u, near(dense.velocities(expected), 1e-9));
      });
    }
  }
}

TEST_P(Pgs, SweepsInTheOrderOfTheColours) {
  const DenseProblem dense = random_rows(5, 23, 211);
  Colouring colouring = colour_rows(dense.problem);
  std::ranges::stable_sort(colouring.bundles, {}, &Bundle::colour);
  Values expected(211);
  for (int sweep = 0; sweep < 7; ++sweep) {
    for (const Bundle& bundle : colouring.bundles) {
      dense.sweep(std::span(colouring.rows).subspan(bundle.first, bundle.count), 1.1, expected);
    }
  }
  for (const Tune& tune : kSchedules) {
    const PgsResult result = solve(runtime(tune), dense.problem, {0, 7, 1.1});
    EXPECT_EQ(result.sweeps, 7);
    EXPECT_FALSE(result.converged);
    EXPECT_THAT(result.r, near(expected, 1e-12));
    EXPECT_NEAR(result.history.back().error, result.error, 1e-12);
  }
}

TEST_P(Pgs, InfiniteFrictionHoldsOnlyWhileThereIsContact) {
  for (const double fall : {-1.0, 1.0}) {
    ConstraintProblem problem = generate({Scene::Kind::pile, 1});
    problem.bodies[0].velocity = {3.5, 0, fall};
    problem.rows[1].hi = problem.rows[2].hi = INFINITY;
    const PgsResult result = solve(runtime(), problem);
    EXPECT_TRUE(result.converged);
    EXPECT_NEAR(result.v[0], fall < 0 ? 2.5 : 3.5, 1e-10);  // a ball rolls at 5/7 of its speed
  }
}

TEST_P(Pgs, ConesObeyCoulombOnBodiesAndOnAMatrix) {
  const DenseProblem dense = random_cones(3, 67, 101);
  for (const ConstraintProblem& problem : {dense.problem, dense.as_matrix()}) {
    for (const Tune& tune : kSchedules) {
      Runtime& scheduler = runtime(tune);
      for_each_simd_target([&] {
        const PgsResult result = solve(scheduler, problem);
        EXPECT_TRUE(result.converged);
        EXPECT_THAT(expect_coulomb(dense, result), testing::Each(testing::Gt(3)));
      });
    }
    const PgsResult early = solve(runtime(), problem, {0, 3});
    EXPECT_NEAR(early.history.back().error, early.error, 1e-12);
  }
}

TEST_P(Pgs, ASplitHubGivesTheAnswerOfAWholeOne) {
  const DenseProblem rows = random_rows(1, 401, 421, true), cones = random_cones(2, 601, 201, true);
  ASSERT_EQ(colour_rows(rows.problem).hubs.size(), 1);
  ASSERT_EQ(colour_rows(cones.problem).hubs.size(), 1);
  const Values expected = dense_solution(rows);
  for (const Tune& tune : {kSchedules[0], kSchedules[2]}) {
    EXPECT_THAT(solve(runtime(tune), rows.problem).r, near(expected, 1e-9));
    expect_coulomb(cones, solve(runtime(tune), cones.problem));
  }
}

TEST_P(Pgs, ATrayCarriesThousandsInFewColours) {
  const ConstraintProblem problem = generate({Scene::Kind::tray, 4999});
  const PgsResult result = solve(runtime({"pgs_shared_rows=100000"}), problem, {1e-9});
  EXPECT_TRUE(result.converged);
  EXPECT_LE(result.colours, kPartBundles);
  EXPECT_NEAR(weight_on_the_ground(problem, result), 2 * 4998, 1e-2);
}

TEST_P(Pgs, RestingScenesCarryTheirWeight) {
  for (const auto kind : {Scene::Kind::columns, Scene::Kind::wall, Scene::Kind::pile}) {
    for (const bool cones : {false, true}) {
      const ConstraintProblem problem = generate({kind, 19, 4, cones});
      const PgsResult result = solve(runtime(), problem, {1e-10});
      EXPECT_TRUE(result.converged);
      EXPECT_NEAR(weight_on_the_ground(problem, result), 19, 1e-6);
      if (kind == Scene::Kind::pile) continue;  // whose lowest spheres may roll
      EXPECT_THAT(result.v, testing::Each(testing::DoubleNear(0, 1e-8)));
    }
  }
}

TEST_P(Pgs, MomentumShortensATallStack) {
  const ConstraintProblem problem = generate({Scene::Kind::columns, 7, 7});
  const PgsResult plain = solve(runtime(), problem, {.sweeps = 5000, .momentum = false});
  const PgsResult carried = solve(runtime(), problem, {.sweeps = 5000});
  EXPECT_TRUE(carried.converged);
  EXPECT_LT(2 * carried.sweeps, plain.sweeps);
}

TEST_P(Pgs, ABatchGivesEachProblemTheBitsOfARunAloneOnAnyThreads) {
  const DenseProblem cones = random_cones(4, 31, 43);
  const std::vector<ConstraintProblem> problems{cones.problem,
                                                random_cones(6, 601, 201, true).problem,
                                                {.form = ConstraintForm::cones_on_bodies},
                                                cones.as_matrix(),
                                                generate({Scene::Kind::columns, 201, 3, true})};
  std::vector<PgsInput> inputs;
  inputs.reserve(problems.size());
  for (const ConstraintProblem& problem : problems) inputs.push_back({problem});
  Runtime& scheduler = runtime({"pgs_shared_rows=300", "pgs_domain_rows=100"});
  const int threads = thread_count();
  set_thread_count(3);
  const std::vector<PgsResult> together = solve_constraints(scheduler, inputs, {1e-10});
  set_thread_count(1);
  std::set<std::size_t> sweeps;
  for (std::size_t p = 0; p < problems.size(); ++p) {
    EXPECT_TRUE(together[p].converged);
    EXPECT_EQ(together[p].r, solve(scheduler, problems[p], {1e-10}).r);
    sweeps.insert(together[p].sweeps);
  }
  set_thread_count(threads);
  EXPECT_GT(sweeps.size(), 2);
}

TEST_P(Pgs, AWarmStartNeedsFewerSweeps) {
  for (const auto& dense : {random_rows(1, 401, 421, true), random_cones(3, 67, 101)}) {
    const PgsResult cold = solve(runtime(), dense.problem);
    EXPECT_EQ(solve(runtime(), dense.problem, {1e-10}, cold.r).sweeps, 0);
    const PgsResult rough = solve(runtime(), dense.problem, {1e-7});
    const PgsResult warm = solve(runtime(), dense.problem, {1e-12}, rough.r);
    EXPECT_TRUE(warm.converged);
    EXPECT_LT(warm.sweeps, cold.sweeps);
  }
}

TEST_P(Pgs, AProblemWithNoAnswerGivesItsBestCheck) {
  ConstraintProblem problem = generate({Scene::Kind::pile, 1});
  problem.rows[1] = problem.rows[2] = Row{{0, kWorld}, {Vec6{1}}, 1};
  problem.rows[2].target = -1;
  const PgsResult result = solve(runtime(), problem, {1e-8, 95, 1.9});
  EXPECT_FALSE(result.converged);
  EXPECT_EQ(result.sweeps, 95);
  const double least = std::ranges::min(result.history, {}, &PgsResult::Check::error).error;
  EXPECT_LT(least, result.history.back().error);
  EXPECT_NEAR(result.error, least, 1e-12);
}

TEST_P(Pgs, SinglePrecisionIsNearAndOwnsItsError) {
  const DenseProblem rows = random_rows(7, 37, 131), cones = random_cones(3, 67, 101);
  const ConstraintProblem matrix = cones.as_matrix();
  const std::array<PgsInput, 3> inputs{{{rows.problem}, {cones.problem}, {matrix}}};
  const auto exact = solve_constraints(runtime(), inputs, {1e-12});
  Runtime& scheduler = runtime();
  for_each_simd_target([&] {
    for (const double tolerance : {1e-5, 1e-10}) {
      const auto results = solve_constraints(
          scheduler, inputs,
          {.tolerance = tolerance, .sweeps = 300, .precision = PgsSettings::Precision::float32});
      for (std::size_t p = 0; p < inputs.size(); ++p) {
        EXPECT_FALSE(results[p].in_doubles);
        EXPECT_EQ(results[p].converged, tolerance > 1e-6);
        EXPECT_THAT(results[p].u, near(exact[p].u, 1e-3));
      }
    }
  });
}

TEST(Colouring, NoTwoBundlesOfAColourConflict) {
  const ConstraintProblem problem = random_rows(9, 401, 601, true).problem;
  const Colouring colouring = colour_rows(problem);
  std::set<std::pair<std::uint32_t, std::int32_t>> used;
  std::vector<const Bundle*> owners(problem.size());
  for (const Bundle& bundle : colouring.bundles) {
    for (const std::int32_t part : bundle.part) {
      EXPECT_TRUE(part == kWorld || used.emplace(bundle.colour, part).second);
    }
    for (std::size_t k = 0; k < bundle.count; ++k) {
      EXPECT_EQ(std::exchange(owners[colouring.rows[bundle.first + k]], &bundle), nullptr);
    }
  }
  for (std::size_t i = 0; i < problem.size(); ++i) {
    ASSERT_NE(owners[i], nullptr);
    const std::int32_t normal = problem.rows[i].normal;
    if (normal == kNoRow || owners[normal] == owners[i]) continue;
    EXPECT_NE(owners[normal]->colour, owners[i]->colour);
    EXPECT_EQ(owners[normal]->island, owners[i]->island);
  }
}

TEST(Scenes, AreSoundAndOfTheirPlannedSize) {
  for (const int kind : {0, 1, 2, 3}) {
    for (std::size_t bodies = 1; bodies < 40; ++bodies) {
      for (const std::size_t height : {0, 1, 3, 50}) {
        const Scene scene{static_cast<Scene::Kind>(kind), bodies, height};
        const ConstraintProblem problem = generate(scene);
        EXPECT_EQ(problem.bodies.size(), bodies);
        EXPECT_EQ(problem.size(), scene.rows());
        EXPECT_FALSE(find_fault(problem));
      }
    }
  }
}

TEST(PgsInput, FaultsAreRefusedByNameAndRow) {
  Profile profile;
  Observer quiet;
  Runtime cpu(-1, settings_with({}), profile, quiet);
  const ConstraintProblem good = generate({Scene::Kind::columns, 2, 2, true});
  const auto solve_broken = [&](const std::function<void(ConstraintProblem&)>& damage) {
    ConstraintProblem problem = good;
    damage(problem);
    solve(cpu, problem);
  };
  EXPECT_ERROR(solve_broken([](auto& p) { p.friction.pop_back(); }), "7 contacts need 21 rows");
  EXPECT_ERROR(solve_broken([](auto& p) { p.rows[4].cfm = 1; }),
               "row 4 (contact 1): a row of a cone");
  EXPECT_ERROR(solve_broken([](auto& p) { p.rows[5].body[0] = 1; }),
               "row 5 (contact 1): its bodies");
  EXPECT_ERROR(solve_broken([](auto& p) { p.bodies[1].velocity[2] = NAN; }), "body 1: NaN");
  EXPECT_ERROR(solve(cpu, good, {}, Values(5)), "5 impulses for 24 rows");
  EXPECT_ERROR(solve(cpu, good, {}, Values(24, NAN)), "row 0: NaN in the warm start");
  EXPECT_ERROR(solve(cpu, good, {.relaxation = 2}), "under 2");
}

}  // namespace
}  // namespace darkfield::test
