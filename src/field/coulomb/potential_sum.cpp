#include "field/coulomb/potential_sum.hpp"

namespace darkfield {

std::optional<CostedPlan> choose_plan(const PotentialProblem& problem, Method method,
                                      std::size_t grade, const BackendInfo& backend) {
  if (method == Method::direct) return std::nullopt;
  std::optional<CostedPlan> plan = plan_fast(problem, grade, backend);
  if (plan && method == Method::automatic &&
      plan->cost >= direct_cost(problem, backend.tuning.of<FieldTuning>().costs)) {
    return std::nullopt;
  }
  return plan;
}

PotentialSum::PotentialSum(Backend& backend)
    : backend_(backend),
      cells_(backend),
      far_(backend),
      points_(backend),
      values_(backend),
      electric_(backend) {}

void PotentialSum::load(const PotentialProblem& problem, const std::optional<CostedPlan>& plan) {
  const Atoms& atoms = problem.atoms;
  targets_ = &problem.targets;
  law_ = problem.law;
  fast_ = plan.has_value();
  cost_per_target_ = (plan ? plan->target_cost
                           : direct_cost(problem, backend_.info().tuning.of<FieldTuning>().costs)) /
                     static_cast<double>(targets_->count());
  if (!plan) {
    pack_particles(atoms.positions, atoms.charges, law_.scale, packed_);
    cells_.atoms.upload(packed_);
    return;
  }
  sorter_.sort(atoms, law_.scale, plan_cells(plan->atom_box, plan->plan.cutoff(), atoms.size()),
               cells_);
  far_.set_plan(plan->plan);
  far_.solve(cells_);
}

// A piece is about one launch's work, but no thinner than the kernels' tiles. The direct sum can be
// split by atoms instead, so it takes enough points for many waves of work-groups, which makes the
// tail effect small.
std::size_t PotentialSum::piece(Range remaining) const {
  const auto fewest = static_cast<double>(
      fast_ ? std::size_t{1} << 14 : std::max(std::size_t{1} << 18, backend_.slab_points() / 8));
  const double timely = backend_.info().tuning.launch_evaluations / cost_per_target_;
  const auto wanted = static_cast<std::size_t>(std::clamp(timely, std::min(fewest, 1e12), 1e12));
  if (!targets_->grid) {
    const std::size_t fits = backend_.slab_points() * sizeof(float) / sizeof(Particle);
    return std::clamp<std::size_t>(fits, 1, std::min(wanted, remaining.count));
  }
  const Size3& size = targets_->grid->size;
  const std::size_t most = std::max(wanted, kSlabPlanes * size[1] * size[2]);
  return slab_length(size, remaining.first,
                     std::min({most, backend_.slab_points(), remaining.count}));
}

// Short launches stay under a display driver's watchdog and keep the progress bar moving. A
// work-item loops over all of a launch's atoms, so even with few points they need a limit.
void PotentialSum::launch_by_atoms(double targets, const Tick& tick,
                                   const std::function<void(Range)>& launch) const {
  constexpr std::size_t kFewestAtoms = 512, kMostAtoms = std::size_t{1} << 20;
  const std::size_t atoms = cells_.atoms.size();
  const double cost = cost_per_target_ * targets;
  const auto launches = static_cast<std::size_t>(
      std::clamp(cost / backend_.info().tuning.launch_evaluations, 1.0, 1e9));
  const std::size_t step = std::min(round_up(ceil_div(atoms, launches), kFewestAtoms), kMostAtoms);
  for (std::size_t first = 0; first < atoms; first += step) {
    if (first > 0) {
      backend_.finish();
      tick(static_cast<double>(first) / static_cast<double>(atoms));
    }
    launch({first, std::min(step, atoms - first)});
  }
}

const Array<float>& PotentialSum::evaluate(Range piece, const Tick& tick, bool with_field) {
  PotentialOps& ops = backend_.ops<PotentialOps>();
  values_.reset(piece.count);
  electric_.reset(with_field ? 3 * piece.count : 0);
  if (const std::optional<Grid>& grid = targets_->grid) {
    const Lattice lattice = lattice_of(*grid, slab_of(grid->size, piece));
    if (fast_) {
      far_.evaluate(lattice, values_);
      ops.add_near(cells_, far_.near_field(), lattice, values_);
    } else {
      launch_by_atoms(static_cast<double>(piece.count), tick, [&](Range atoms) {
        ops.direct(cells_.atoms, atoms, law_, lattice, values_);
      });
    }
    return values_;
  }
  pack_particles(targets_->points.subspan(piece.first, piece.count), {}, 0, packed_);
  points_.upload(packed_);
  at_points(points_, tick, values_, with_field ? &electric_ : nullptr);
  return values_;
}

void PotentialSum::evaluate(const Array<Particle>& points, const Tick& tick, Array<float>& values) {
  values.reset(points.size());
  at_points(points, tick, values, nullptr);
}

void PotentialSum::at_points(const Array<Particle>& points, const Tick& tick, Array<float>& values,
                             Array<float>* electric) {
  PotentialOps& ops = backend_.ops<PotentialOps>();
  if (fast_) {
    far_.evaluate(points, values, electric);
    ops.add_near(cells_, far_.near_field(), points, values, electric);
    return;
  }
  const double weight = electric == nullptr ? 1 : 2.5;
  launch_by_atoms(weight * static_cast<double>(points.size()), tick, [&](Range atoms) {
    ops.direct(cells_.atoms, atoms, law_, points, values);
    if (electric != nullptr) ops.field(cells_.atoms, atoms, law_, points, *electric);
  });
}

}  // namespace darkfield
