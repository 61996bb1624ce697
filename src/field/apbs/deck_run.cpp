#include "field/apbs/deck_run.hpp"

#include <map>

#include "base/citing.hpp"
#include "base/readable.hpp"
#include "field/apbs/deck_report.hpp"
#include "field/solvation/energies.hpp"
#include "io/maps/map_files.hpp"
#include "job/scheduled_run.hpp"

namespace darkfield::apbs {
namespace {

std::optional<double> given_spacing(const Options& keys) {
  return keys.given("spacing") ? std::optional(keys.real("spacing")) : std::nullopt;
}

class DeckRun final : public ScheduledRun {
 public:
  DeckRun(const Job& job, const RunSetup& setup, const Options& keys)
      : ScheduledRun(job, setup),
        plan_(keys.file("file"), given_spacing(keys), setup.observer),
        max_iterations_(static_cast<int>(keys.integer("max_iterations"))),
        outcomes_(plan_.grids.size()),
        maps_(plan_.grids.size()) {
    claims_.add_inputs(plan_.files);
    std::optional<std::size_t> last;
    for (std::size_t i = 0; i < plan_.grids.size(); ++i) {
      for (const NamedFile& map : calculation(i).maps) {
        claim_map(i, map);
        last = i;
      }
    }
    results_.add({kMapExtensions, [this, last](const Output& output) {
                    if (!last)
                      fail<UsageError>("-o copies the deck's last map, but it writes none");
                    return map_writer(*last, output.path);
                  }});
    claim_outputs();
  }

  std::vector<PlanRow> footprint() const override {
    Footprint all{"energies"};
    double most_nodes = 0;
    for (const SolveGroup& group : plan_.groups) {
      for (const Solve& solve : group.solves) {
        if (!solve.needs_solver()) continue;
        const PoissonBoltzmann::Estimate one = citing(subject(solve), [&] {
          return PoissonBoltzmann::estimate(plan_.problem(group, solve));
        });
        all.cost += one.cost;
        all.bytes = std::max(all.bytes, one.bytes);
        if (const auto nodes = static_cast<double>(one.grid.count()); nodes > most_nodes) {
          most_nodes = nodes;
          all.shape =
              fmt::format("{} at {:.3g} Å", readable_size(one.grid.size), one.grid.spacing[0]);
        }
      }
    }
    std::vector<PlanRow> rows{job_.row(0, all)};
    for (std::size_t i = 0; i < plan_.grids.size(); ++i) {
      const Grid& grid = plan_.grids[i];
      if (calculation(i).maps.empty()) continue;
      rows.push_back(
          {calculation(i).maps[0].name,
           {readable_size(grid.size), static_cast<double>(grid.count()) * sizeof(float)}});
    }
    return rows;
  }

  void describe(Report& report) const override { describe_deck(plan_, report); }

 private:
  const Calculation& calculation(std::size_t i) const { return plan_.deck.calculations[i]; }

  std::string subject(const Solve& solve) const {
    return calculation(solve.calculations[0]).place.text() + ": " +
           plan_.files[solve.molecule].string();
  }

  void claim_map(std::size_t i, const NamedFile& map) {
    citing(map.place.text(), [&] {
      check_grid(plan_.grids[i]);
      try {
        claim_output(map.name, map_writer(i, map.name));
      } catch (const UsageError& error) {
        fail("{}", error.what());  // the name is the deck's, not the command line's
      }
    });
  }

  Writer map_writer(std::size_t i, const Path& name) const {
    check_map_writable(name, plan_.grids[i]);
    return [this, i, name](OutputFile& file, Scheduler& /*scheduler*/) {
      write_map(file, name,
                {plan_.grids[i], maps_[i], "electrostatic potential",
                 std::string(kPotentialUnits[0].name), &plan_.molecules[calculation(i).molecule],
                 calculation(i).medium.temperature});
    };
  }

  std::size_t copies() const override { return 1; }

  void execute() override {
    warn_of_unshared_work("a deck");
    devices_.resize(1);
    open_runtime();
    if (!is_first(ranks())) return;
    const double spent = timed(seconds_.compute, [&] {
      PoissonBoltzmann solver(setup_.observer);
      for (SolveGroup& group : plan_.groups) solve_group(solver, group);
      add_coulomb_energies();
    });
    warn_of_first_doubt();
    setup_.profile.add(Profile::Kind::layer, job_.label(0), spent);
  }

  void solve_group(PoissonBoltzmann& solver, SolveGroup& group) {
    solve_on_one_lattice(group.lattice, group.solves.size(), [&](std::size_t index) {
      const Solve& solve = group.solves[index];
      PbSolution solution;
      if (solve.needs_solver()) {
        PbProblem problem = plan_.problem(group, solve);
        problem.max_iterations = max_iterations_;
        solution = citing(subject(solve), [&] { return solver.solve(*runtime_, problem); });
      } else {
        solution.shares.resize(plan_.molecules[solve.molecule].size());
      }
      for (const std::size_t i : solve.calculations) keep(solver, i, solution);
      return solve.needs_solver() ? solution.grid.spacing[0] : group.lattice.spacing;
    });
  }

  void warn_of_first_doubt() const {
    for (std::size_t i = 0; i < outcomes_.size(); ++i) {
      const std::optional<Outcome>& outcome = outcomes_[i];
      if (!outcome || outcome->solution.doubt.empty()) continue;
      setup_.observer.warn(fmt::format("{}: {}: {}", calculation(i).place.text(),
                                       plan_.files[calculation(i).molecule].string(),
                                       outcome->solution.doubt));
      return;
    }
  }

  void keep(PoissonBoltzmann& solver, std::size_t i, PbSolution solution) {
    if (calculation(i).energies != Energies::of_atoms) solution.shares = std::vector<double>();
    outcomes_[i] = {std::move(solution)};
    if (calculation(i).maps.empty()) return;
    maps_[i].reset(plan_.grids[i].count());
    solver.sample(*runtime_, {plan_.grids[i]}, maps_[i]);
  }

  void add_coulomb_energies() {
    std::map<std::size_t, double> in_vacuum;  // of each molecule
    for (std::size_t i = 0; i < outcomes_.size(); ++i) {
      if (!plan_.needs_energy[i]) continue;
      const std::size_t molecule = calculation(i).molecule;
      if (!in_vacuum.contains(molecule))
        in_vacuum[molecule] = coulomb_energy(plan_.molecules[molecule], 1, setup_.observer);
      outcomes_[i].value().coulomb = in_vacuum[molecule] / calculation(i).medium.solute_dielectric;
    }
  }

  void report_results(Report& report) const override { report_deck(plan_, outcomes_, report); }

  DeckPlan plan_;
  int max_iterations_;
  Outcomes outcomes_;
  std::vector<HostArray<float>> maps_;  // of each calculation
};

}  // namespace

std::unique_ptr<Run> plan_deck_run(const Job& job, const RunSetup& setup) {
  return std::make_unique<DeckRun>(job, setup, job.layers[0].keys());
}

}  // namespace darkfield::apbs
