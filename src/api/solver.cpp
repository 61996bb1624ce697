// df_solver: the constraint solver, on bodies and rows in the caller's memory.
#include "api/kept_runtime.hpp"
#include "contacts/contacts.hpp"

using namespace darkfield;
using api::required;

struct df_solver {
  explicit df_solver(const char* const* keys)
      : settings(read_pgs_settings(api::read_keys(keys, {"pgs"})[0], observer)), runtime(keys) {}

  api::CallbackObserver observer;
  PgsSettings settings;
  api::KeptRuntime runtime;
};

namespace {

ConstraintProblem make_problem(std::span<const df_body> bodies, std::span<const df_row> rows,
                               const double* friction) {
  ConstraintProblem problem;
  for (const df_body& given : bodies) {
    const std::optional<Body> body =
        Body::rigid(given.mass, std::to_array(given.inertia), std::to_array(given.velocity));
    if (!body)
      fail(
          "body {} needs a mass above zero, and an inertia that is symmetric and positive definite",
          problem.bodies.size());
    problem.bodies.push_back(*body);
  }
  for (const df_row& given : rows) {
    Row& row = problem.rows.emplace_back(
        Row{std::to_array(given.body),
            {std::to_array(given.jacobian[0]), std::to_array(given.jacobian[1])},
            given.target,
            given.cfm});
    if (friction == nullptr) {
      row.lo = given.lo;
      row.hi = given.hi;
      row.normal = given.normal;
    } else if (given.cfm != 0) {
      fail("row {} has a cfm, which a contact in a cone cannot have", problem.rows.size() - 1);
    }
  }
  if (friction == nullptr) return problem;
  if (rows.size() % 3 != 0)
    fail<UsageError>("contacts in cones have three rows each, and {} is no multiple of that",
                     rows.size());
  problem.form = ConstraintForm::cones_on_bodies;
  problem.friction.assign(friction, friction + rows.size() / 3);
  return problem;
}

}  // namespace

df_status df_solver_create(const char* const* keys, df_solver** solver) {
  return api::guarded([&] {
    df_solver*& made = required(solver, "solver") = nullptr;
    made = new df_solver(keys);
  });
}

void df_solver_free(df_solver* solver) {
  delete solver;
}

df_status df_solver_solve(df_solver* solver, size_t body_count, const df_body* bodies,
                          size_t row_count, const df_row* rows, const double* friction, int warm,
                          double* impulses, double* velocities, df_convergence* convergence) {
  return api::guarded_call(solver, "solver", [&] {
    constexpr std::size_t kLikelySweeps = 1000;
    if (body_count > 0) required(bodies, "bodies");
    if (row_count > 0) required(rows, "rows");
    if (row_count > 0) required(impulses, "impulses");
    const ConstraintProblem problem =
        make_problem({bodies, body_count}, {rows, row_count}, friction);
    const double cost =
        kEvaluationsPerUpdate *
        static_cast<double>(row_count * std::min(solver->settings.sweeps, kLikelySweeps));
    const PgsInput input{problem, {impulses, warm != 0 ? row_count : 0}};
    const PgsResult result = solve_constraints(solver->runtime.for_work(cost, solver->observer),
                                               {&input, 1}, solver->settings)[0];
    // The text is the same at every step of a simulation, so Python's warning filter shows it once.
    if (const PgsSettings& settings = solver->settings;
        !result.converged && settings.tolerance > 0) {
      solver->observer.warn(
          fmt::format("a solve did not converge to {:g}, and gives the best answer that it saw; "
                      "raise sweeps, or set tolerance=0 for a fixed number of them",
                      settings.tolerance));
    }
    std::ranges::copy(result.r, impulses);
    if (velocities != nullptr) std::ranges::copy(result.v, velocities);
    if (convergence != nullptr)
      *convergence = {result.converged ? 1 : 0, result.sweeps, result.error};
  });
}
