// The constraint solver, on problems whose answers are known without solving them.
#include "contacts/contacts.hpp"
#include "contacts/scenes.hpp"
#include "contacts/solver/constraint_ops.hpp"
#include "contacts/solver/pgs.hpp"
#include "device/trial.hpp"

namespace darkfield::selftest {
namespace {

PgsResult solve(Trial& trial, const ConstraintProblem& problem, const PgsSettings& settings) {
  const PgsInput input{problem};
  return solve_constraints(trial, {&input, 1}, settings).at(0);
}

// The contacts must cancel all the velocity from gravity, and as much of a push as Coulomb's law
// allows.
void check_scene(Trial& trial, const Scene& scene, const PgsSettings& settings) {
  const ConstraintProblem problem = generate(scene);
  Values free, taken = solve(trial, problem, settings).v;
  for (const Body& body : problem.bodies)
    free.insert(free.end(), body.velocity.begin(), body.velocity.end());
  for (std::size_t i = 0; i < free.size(); ++i) taken.at(i) = free[i] - taken.at(i);
  for (std::size_t i = 0; i < free.size(); i += 6)
    free[i] = std::min(free[i], scene.friction * kGravity * scene.step);
  trial.compare(taken, free);
}

// A manufactured solution: a chain of contacts that stick, separate and slide in turn.
void check_matrix(Trial& trial, const PgsSettings& settings) {
  constexpr std::uint32_t kContacts = 11;
  constexpr std::array<Vec3, 3> kImpulses{{{1, 0.2, -0.1}, {0, 0, 0}, {2, -0.6, -0.8}}},
      kVelocities{{{0, 0, 0}, {1, 0.3, 0.2}, {0, 0.3, 0.4}}};
  ConstraintProblem problem;
  problem.form = ConstraintForm::cones_on_matrix;
  problem.friction.assign(kContacts, 0.5);
  Values expected;
  for (std::uint32_t i = 0; i < kContacts; ++i) {
    Vec3 q = kVelocities.at(i % 3);
    for (std::uint32_t j = std::max(i, 1U) - 1; j < std::min(i + 2, kContacts); ++j) {
      const double w = i == j ? 4 : -0.5;
      problem.w.columns.push_back(j);
      problem.w.blocks.push_back({w, 0, 0, 0, w, 0, 0, 0, w});
      for (int a = 0; a < 3; ++a) q[a] -= w * kImpulses.at(j % 3)[a];
    }
    problem.w.starts.push_back(problem.w.blocks.size());
    problem.q.insert(problem.q.end(), q.begin(), q.end());
    std::ranges::copy(kImpulses.at(i % 3), std::back_inserter(expected));
  }
  trial.compare(solve(trial, problem, settings).r, expected);
}

template <bool kDoubles>
void check_contacts(Trial& trial) {
  if (kDoubles && !trial.backend().ops<ConstraintOps>().has_doubles()) {
    trial.finding.skipped = "the device has no doubles";
    return;
  }
  using Width = PgsSettings::Precision;
  const PgsSettings settings{.tolerance = kDoubles ? 1e-9 : 1e-5,
                             .sweeps = 2000,
                             .precision = kDoubles ? Width::float64 : Width::float32};
  // The tray is a hub, split into parts. It converges slowly, so the second schedule is compared
  // only on its first 10 sweeps.
  const Scene tray{.kind = Scene::Kind::tray, .bodies = 133, .cones = true};
  check_scene(trial, tray, settings);
  PgsSettings briefly = settings;
  briefly.sweeps = 10;
  const Values start = solve(trial, generate(tray), briefly).v;

  // A small island stays in one work-group; a large one is shared among all.
  for (const char* schedule : {"pgs_shared_rows=1000000", "pgs_shared_rows=0"}) {
    trial.retune({schedule});
    check_scene(trial, {.kind = Scene::Kind::columns, .bodies = 5, .height = 2}, settings);
    for (const bool cones : {false, true})
      check_scene(trial, {.bodies = 3, .height = 1, .cones = cones, .push = 8}, settings);
    check_matrix(trial, settings);
  }
  trial.compare(solve(trial, generate(tray), briefly).v, start);
}

}  // namespace

std::vector<Check> contact_checks() {
  return {{"contacts-single", 1e-3, {check_contacts<false>}},
          {"contacts-double", 1e-7, {check_contacts<true>}}};
}

}  // namespace darkfield::selftest
