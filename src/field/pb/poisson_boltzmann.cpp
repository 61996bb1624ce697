#include "field/pb/poisson_boltzmann.hpp"

#include <numbers>

#include "field/coulomb/potential.hpp"
#include "field/pb/solver.hpp"

namespace darkfield {
namespace {

// The box in which the lattices are read. Further out the last walls' rough values begin to tell.
Box trusted_box(const pb::Layout& layout) {
  constexpr double kCellsPastShell = 4;  // from where the shell's charges look continuous
  const Box box = layout.wide.back().box();
  const double inset =
      (static_cast<double>(layout.shell) - kCellsPastShell) * layout.wide.back().spacing[0];
  return {moved(box.low, {1, 1, 1}, inset), moved(box.high, {1, 1, 1}, -inset)};
}

// Green's identity on a lattice: two layers of charges, on either side of a closed shell, that give
// a solution's values outside it. They are in units of the potential at 1 Å.
Atoms shell_charges(const pb::Layout& layout, std::span<const float> values) {
  const Grid& grid = layout.wide.back();
  const double scale = grid.spacing[0] / (4 * std::numbers::pi);
  const std::size_t first = layout.shell;
  Atoms shell;
  for (int axis = 0; axis < 3; ++axis) {
    const int u = (axis + 1) % 3, v = (axis + 2) % 3;
    for (const bool high : {false, true}) {
      Size3 inner{};
      inner[axis] = high ? grid.size[axis] - 1 - first : first;
      for (inner[u] = first; inner[u] + first < grid.size[u]; ++inner[u]) {
        for (inner[v] = first; inner[v] + first < grid.size[v]; ++inner[v]) {
          Size3 outer = inner;
          outer[axis] = high ? inner[axis] + 1 : inner[axis] - 1;
          shell.positions.insert(shell.positions.end(), {grid.point(inner), grid.point(outer)});
          shell.charges.push_back(-scale * values[flatten(outer, grid.size)]);
          shell.charges.push_back(scale * values[flatten(inner, grid.size)]);
        }
      }
    }
  }
  return shell;
}

}  // namespace

// One unit of work: whatever is asked of the solver on the backend that the scheduler picks.
class PoissonBoltzmann::Work final : private Task {
 public:
  explicit Work(Observer& observer)
      : observer_(observer), far_sum_(Method::automatic, 1e-3, observer) {}

  PbSolution solve(Scheduler& scheduler, const PbProblem& problem) {
    if (problem.atoms.radii.size() != problem.atoms.size()) fail("the atoms have no radii");
    solved_on_ = nullptr;
    problem_.reset();
    shell_ = {};
    atoms_ = problem.atoms;
    input_indices_.assign(problem.input_indices.begin(), problem.input_indices.end());
    problem_.emplace(PbProblem{atoms_, problem.medium, problem.lattice, problem.tolerance,
                               problem.max_iterations, input_indices_});
    with_solver(scheduler, [](pb::Solver&) {});
    return std::move(solution_);
  }

  void sample(Scheduler& scheduler, const Targets& targets, std::span<float> values, double scale) {
    if (solved_on_ == nullptr) fail("there is no solution to read");
    if (targets.count() == 0) return;
    PairLaw law{coulomb_constant(kPotentialUnits[0], problem_->medium.temperature)};
    if (targets.grid) {
      // A Gaussian that is at a pole as high as a uniform ball of 0.8 spacings.
      law.smearing = std::min(0.425 * std::ranges::max(targets.grid->spacing), 0.25);
    }
    const Box trusted = trusted_box(layout_), box = targets.box();
    const bool on_rows = targets.grid && targets.grid->is_axis_aligned();
    const bool all_near = trusted.contains(box.low) && trusted.contains(box.high);
    if (on_rows || (all_near && !targets.grid)) {
      with_solver(scheduler,
                  [&](pb::Solver& solver) { solver.sample(atoms_, targets, law, scale, values); });
      if (all_near) return;
    } else {
      on_some(targets, true, values, [&](const Targets& some, std::span<float> found) {
        with_solver(scheduler,
                    [&](pb::Solver& solver) { solver.sample(atoms_, some, law, scale, found); });
      });
    }
    on_some(targets, false, values, [&](const Targets& some, std::span<float> found) {
      if (shell_.size() == 0) find_shell(scheduler, law.scale);
      far_sum_.compute(scheduler, {shell_, some, {scale, false, problem_->medium.kappa()}},
                       {found});
    });
  }

 private:
  class SolverWorker final : public Worker {
   public:
    SolverWorker(Work& work, Backend& backend) : work_(work), solver_(backend, work.observer_) {}

    std::size_t piece(Range remaining) override { return remaining.count; }
    void run(Range /*piece*/, const Tick& /*tick*/) override {
      if (work_.solved_on_ != this) {
        work_.solution_ = solver_.solve(*work_.problem_);
        work_.layout_ = solver_.layout();
        work_.solved_on_ = this;
      }
      (*work_.request_)(solver_);
    }

   private:
    Work& work_;
    pb::Solver solver_;
  };

  std::size_t units() const override { return 1; }
  std::string_view activity() const override { return "Poisson-Boltzmann"; }
  std::unique_ptr<Worker> bind(Backend& backend) override {
    return std::make_unique<SolverWorker>(*this, backend);
  }

  void with_solver(Scheduler& scheduler, const std::function<void(pb::Solver&)>& request) {
    request_ = &request;
    scheduler.run(*this);
  }

  // Has `compute` fill in the targets that are within the trusted box, or those that are not.
  void on_some(const Targets& targets, bool near, std::span<float> values,
               const std::function<void(const Targets&, std::span<float>)>& compute) const {
    constexpr std::size_t kBatch = 1 << 21;
    const Box trusted = trusted_box(layout_);
    std::vector<std::size_t> indices;
    std::vector<Vec3> points;
    for (std::size_t i = 0; i < targets.count(); ++i) {
      if (const Vec3 point = targets.point(i); trusted.contains(point) == near) {
        indices.push_back(i);
        points.push_back(point);
      }
      if (points.empty() || (points.size() < kBatch && i + 1 < targets.count())) continue;
      std::vector<float> found(points.size());
      compute({std::nullopt, points}, found);
      for (std::size_t n = 0; n < found.size(); ++n) values[indices[n]] = found[n];
      indices.clear();
      points.clear();
    }
  }

  // Without salt the shell stands for the polarisation alone, and the atoms act themselves.
  void find_shell(Scheduler& scheduler, double coulomb) {
    with_solver(scheduler, [&](pb::Solver& solver) {
      shell_ = shell_charges(layout_, solver.outermost_values());
    });
    for (std::size_t i = 0; i < atoms_.size() && problem_->medium.kappa() == 0; ++i) {
      shell_.positions.push_back(atoms_.positions[i]);
      shell_.charges.push_back(atoms_.charges[i] * coulomb / problem_->medium.dielectric);
    }
  }

  Observer& observer_;
  Potential far_sum_;
  Atoms atoms_, shell_;
  std::vector<std::uint32_t> input_indices_;
  std::optional<PbProblem> problem_;
  const std::function<void(pb::Solver&)>* request_ = nullptr;
  const Worker* solved_on_ = nullptr;
  PbSolution solution_;
  pb::Layout layout_;
};

PoissonBoltzmann::PoissonBoltzmann(Observer& observer) : work_(std::make_unique<Work>(observer)) {}
PoissonBoltzmann::~PoissonBoltzmann() = default;

PbSolution PoissonBoltzmann::solve(Scheduler& scheduler, const PbProblem& problem) {
  return work_->solve(scheduler, problem);
}

void PoissonBoltzmann::sample(Scheduler& scheduler, const Targets& targets, std::span<float> values,
                              double scale) {
  work_->sample(scheduler, targets, values, scale);
}

PoissonBoltzmann::Estimate PoissonBoltzmann::estimate(const PbProblem& problem) {
  // In pair evaluations of the direct sum, fitted to the CPU's times for 18 to 16,000 atoms.
  constexpr double kPerNode = 1000, kPerAtom = 7e5;
  const pb::Layout layout(problem.atoms, problem.medium, problem.lattice);
  return {layout.fine, layout.bytes(problem.atoms.size()),
          (problem.medium.nonlinear ? 4 : 1) * kPerNode * layout.nodes() +
              kPerAtom * static_cast<double>(problem.atoms.size())};
}

}  // namespace darkfield
