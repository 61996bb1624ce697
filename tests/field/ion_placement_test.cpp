#include "field/ions/ion_placement.hpp"

#include "support/backends.hpp"
#include "support/reference.hpp"

namespace darkfield::test {
namespace {

const Grid kGrid{{-9.1, -8.3, -10.2}, {1.3, 1.1, 0.9}, {21, 23, 35}};

// Searches every point anew for each ion, and adds the ions to `all`.
std::vector<Vec3> reference_sites(const IonProblem& problem, Atoms& all) {
  std::vector<Vec3> sites;
  while (sites.size() < problem.count) {
    std::optional<Vec3> best;
    double least = Box::kInfinity;
    for (std::size_t i = 0; i < kGrid.count(); ++i) {
      const Vec3 point = kGrid.point(i);
      const auto clear_of = [&](const std::vector<Vec3>& others, double distance) {
        return std::ranges::all_of(others, [&](const Vec3& o) {
          return distance_squared(o, point) >= distance * distance;
        });
      };
      if (!clear_of(problem.solute.positions, problem.solute_distance) ||
          !clear_of(sites, problem.ion_distance))
        continue;
      const double energy = problem.charge * reference_potential(all, problem.law, point);
      if (energy < least) best = point;
      least = std::min(least, energy);
    }
    if (!best) break;
    sites.push_back(*best);
    all.positions.push_back(*best);
    all.charges.push_back(problem.charge);
  }
  return sites;
}

void check_placement(Scheduler& scheduler, const PairLaw& law, double charge, std::size_t count,
                     double apart, bool fits) {
  const Atoms solute = random_atoms(31, {{0, 0, 0}, {8, 7, 9}}, 5);
  Map map, with_ions;
  map.reset(kGrid.count());
  with_ions.reset(kGrid.count());
  std::ranges::copy(narrowed(potentials(solute, law, {kGrid})), map.mutable_host().begin());
  const IonProblem problem{solute, kGrid, map, law, charge, count, 3.7, apart};
  Atoms all = solute;
  const std::vector<Vec3> expected = reference_sites(problem, all);
  EXPECT_EQ(expected.size() == count, fits);
  EXPECT_EQ(place_ions(scheduler, problem, with_ions), expected);
  EXPECT_LT(relative_error(all, law, {kGrid}, with_ions.host(scheduler)), 2e-6);
}

TEST_ON_EVERY_BACKEND(Ions);

TEST_P(Ions, GoWhereAFullSearchPutsThem) {
  Runtime& scheduler = runtime();
  for_each_simd_target([&] {
    check_placement(scheduler, {560}, -1, 5, 5.05, true);
    check_placement(scheduler, {7, true, 0.1, 0.5}, 2, 3, 4.05, true);
  });
}

TEST_P(Ions, AMapInSlabsGivesTheSameSites) {
  check_placement(runtime({"slab_points=500"}), {560}, 1, 4, 5.05, true);
}

TEST_P(Ions, StopWhenNoRoomIsLeft) {
  check_placement(runtime(), {560}, -1, 100, 19.05, false);
  check_placement(runtime(), {560}, -1, 0, 5.05, true);
}

}  // namespace
}  // namespace darkfield::test
