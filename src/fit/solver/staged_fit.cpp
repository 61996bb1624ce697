#include "fit/solver/staged_fit.hpp"

#include "base/memory.hpp"
#include "base/readable.hpp"
#include "fit/solver/least_squares.hpp"
#include "fit/solver/plausibility.hpp"

namespace darkfield {
namespace {

NormalEquations gather(FitSystem& system, Observer& observer) {
  NormalEquations equations(0);
  system.read(observer, [&](Conformer& conformer, const Species& species, double weight) {
    if (equations.size() == 0) {
      constexpr double kSolverShare = 2;
      require_memory(kSolverShare * NormalEquations::bytes(system.charges()),
                     "a least-squares fit of " + counted(system.charges(), "charge"));
      check_constraints(system);  // before the other conformers are read
      equations = NormalEquations(system.charges());
    }
    equations.add(system.plan().law, conformer.sites, species.first, conformer.points,
                  conformer.values, weight);
  });
  if (equations.reference_squares() == 0) fail("{}: the potential is 0 everywhere", system.name());
  return equations;
}

bool leaves_total_to_data(const RestraintPlan& plan) {
  return plan.total == RestraintPlan::Total::automatic && plan.controls.empty();
}

}  // namespace

void check_constraints(const FitSystem& system) {
  for (const FitStage& stage : plan_stages(system, system.stated_total())) {
    ConstraintSet set(system.charges());
    for (const Constraint& constraint : stage.required) set.add(constraint);
  }
}

FittedCharges fit_in_stages(FitSystem& system, Observer& observer) {
  const NormalEquations equations = gather(system, observer);
  const std::size_t count = equations.size();
  const FreeFit free_fit(system, equations);

  FittedCharges fit;
  std::optional<Constraint> total = system.stated_total();
  if (!total && std::ranges::any_of(system.plan().restraints, leaves_total_to_data)) {
    const double whole = free_fit.whole_total();
    total =
        sum_of(system.species()[0].charges(), whole,
               fmt::format("the total charge {:g} that the potential shows (see charge=)", whole));
    fit.total_inferred = true;
  }

  const std::vector<FitStage> stages = plan_stages(system, total);
  StartingCharges start = system.starting_charges();
  bool determined = true;
  for (const FitStage& stage : stages) {
    observer.check_cancelled();
    const auto [constraints, restraint] = stage.problem(system.species(), start, observer);
    if (const std::size_t free = constraints.solutions().free; equations.points() < free) {
      fail("{}: {} cannot determine {} free charges", system.name(),
           counted(equations.points(), "point"), free);
    }
    const LeastSquares solved = solve_least_squares(equations, constraints, restraint);
    start.assign(solved.charges.begin(), solved.charges.end());
    determined &= solved.determined;
    fit.charges = solved.charges;
    fit.iterations += solved.iterations;
    fit.converged &= solved.converged;
    fit.relative_error = equations.relative_error(fit.charges);
    fit.loss = fit.relative_error * fit.relative_error;
    for (std::size_t i = 0; i < count; ++i)
      fit.loss += 2 * restraint(i, fit.charges[i]).value / equations.reference_squares();
    std::ranges::copy(stage.summed_groups(), std::back_inserter(fit.sums));
  }
  fit.stages = stages.size();
  if (!determined) {
    system.plan().reference.refuse(
        system.name(),
        "the points do not determine every charge; add points or constraints, or set restraint= "
        "and restrain_hydrogens=1");
  }
  free_fit.check_totals(fit.charges);
  // The potential itself was plausible, so any misfit comes from the constraints. Refuse it only if
  // it is worse than zero charges.
  check_fitted(system, fit.charges, fit.relative_error, equations.mean_square(), 1,
               "check the constraints");
  return fit;
}

}  // namespace darkfield
