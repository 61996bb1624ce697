// The constraint solver on generated scenes, in doubles.
#include "base/memory.hpp"
#include "base/readable.hpp"
#include "contacts/contacts.hpp"
#include "contacts/scenes.hpp"
#include "contacts/solver/constraint_ops.hpp"

namespace darkfield {
namespace {

// Times sweeps of rows that are already on the backend, plus one error check. Colouring, packing
// and upload are timed separately.
void time_scene(const BenchSetup& setup, std::string_view name, const Scene& scene) {
  constexpr std::size_t kSweeps = 50;
  constexpr double kBytesPerRow = 400;
  Backend& backend = setup.backend;
  ConstraintOps& ops = backend.ops<ConstraintOps>();
  if (!ops.has_doubles()) fail("this benchmark needs a device with double precision");
  const auto rows = static_cast<double>(scene.rows());
  require_memory(kBytesPerRow * rows, "this benchmark");
  const ConstraintProblem problem = generate(scene);
  const std::size_t held_before = backend.bytes_held();

  const Stopwatch watch;
  const SweepPlan plan(std::array{&problem}, ops.shape());
  const auto sweeper = ops.bind(plan, std::array{std::vector<double>(problem.size())}, true);
  backend.finish();
  const double setup_seconds = watch.seconds();

  const Pace pace{scene.cones ? 1 : 1.3};
  double squares = 0;
  const double seconds = median_seconds([&] {
    sweeper->sweep({&pace, 1}, kSweeps, {&squares, 1});
  });
  // Each pass reads the terms, links, impulses and two states a bundle; a sweep writes the last
  // two.
  const double changing = 8.0 * static_cast<double>(plan.rows.size() + 12 * plan.links.size());
  const double fixed = 8.0 * static_cast<double>(plan.terms * plan.lanes + plan.links.size());
  const double traffic = (kSweeps + 1) * (fixed + changing) + kSweeps * changing;
  setup.record({fmt::format("{}, {}, {} sweeps", name, counted(scene.rows(), "row"), kSweeps),
                seconds,
                {{"row_updates_per_second", kSweeps * rows / seconds},
                 {"bytes_per_second", traffic / seconds},
                 {"colours", static_cast<double>(plan.members[0].colours)},
                 {"setup_seconds", setup_seconds},
                 {"backend_bytes_per_row",
                  static_cast<double>(backend.bytes_held() - held_before) / rows}}});
}

void bench_contacts(const BenchSetup& setup) {
  constexpr std::size_t kBodies = 10'000;
  time_scene(setup, "columns", {Scene::Kind::columns, kBodies});
  time_scene(setup, "wall", {Scene::Kind::wall, kBodies});
  time_scene(setup, "pile with cones", {Scene::Kind::pile, kBodies, 0, true});
  time_scene(setup, "tray", {Scene::Kind::tray, kBodies});
}

void bench_wall(const BenchSetup& setup) {
  constexpr std::size_t kBricks = 125'400;  // just over three million rows
  time_scene(setup, "wall", {Scene::Kind::wall, kBricks});
  time_scene(setup, "wall with cones", {Scene::Kind::wall, kBricks, 0, true});
}

}  // namespace

std::vector<Benchmark> contact_benchmarks() {
  return {
      {"contacts", "sweeps of the constraint solver on scenes of 10,000 bodies", false,
       bench_contacts},
      {"wall", "the same on a wall of three million rows; needs 1.2 GB of memory", false,
       bench_wall},
  };
}

}  // namespace darkfield
