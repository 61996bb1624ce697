#include "field/pb/solver.hpp"

#include "field/pb/shallow_charges.hpp"

namespace darkfield::pb {

Solver::Solver(Backend& backend, const Observer& observer)
    : backend_(backend),
      observer_(observer),
      electrolyte_(backend),
      surface_(backend),
      multigrid_(backend),
      near_sum_(backend, observer),
      wide_sum_(backend, observer),
      target_sum_(backend, observer),
      wide_(backend, observer, electrolyte_),
      fine_(backend, observer, electrolyte_),
      points_(backend),
      results_(backend) {}

PbSolution Solver::solve(const PbProblem& problem) {
  constexpr int kMostHalvings = 2;
  const Atoms& atoms = problem.atoms;
  PbLattice lattice = problem.lattice;
  for (int halvings = 0;; ++halvings, lattice.spacing /= 2) {
    std::vector<float> depths;
    PbSolution solution = solve_on(Layout(atoms, problem.medium, lattice), problem, depths);
    const ShallowCharges shallow(atoms, depths, problem.medium, lattice.spacing, solution.shares);
    if (lattice.may_refine && halvings < kMostHalvings && shallow.call_for_refining()) continue;
    shallow.refuse_if_unresolved();
    return solution;
  }
}

void Solver::check_memory(std::size_t atoms) {
  const double bytes = layout_.bytes(atoms);
  if (bytes <= bytes_checked_) return;
  const Size3& size = layout_.fine.size;
  const std::string what =
      fmt::format("a Poisson-Boltzmann grid of {} x {} x {}", size[0], size[1], size[2]);
  if (backend_.opencl() == nullptr) {
    require_memory(bytes - bytes_checked_, what);
  } else if (bytes > static_cast<double>(backend_.info().memory_bytes)) {
    fail<DeviceError>("{} needs {:.1f} GB, which is more than the device has", what, bytes / 1e9);
  }
  bytes_checked_ = bytes;
}

PbSolution Solver::solve_on(const Layout& layout, const PbProblem& problem,
                            std::vector<float>& depths) {
  const Atoms& atoms = problem.atoms;
  layout_ = layout;
  refuse_charges_beyond(atoms, layout_.molecule);
  check_memory(atoms.size());
  electrolyte_.set(problem.medium);
  surface_.build(atoms, problem.medium.probe_radius, layout_);
  observer_.check_cancelled();
  wide_.cut(surface_, layout_.origin, layout_.wide);
  fine_.cut(surface_, layout_.origin, layout_.fine);
  observer_.check_cancelled();
  sum_vacuum(atoms);

  start_wide();
  const bool has_walls =
      wide_.solve(multigrid_, 10 * problem.tolerance, problem.max_iterations).converged;
  const double beyond = wide_.salt_energy(fine_.nodes());
  if (held() != 0)
    PB_RUN(backend_, pb_add_vacuum, layout_.wide.count(), wide_.vacuum(), held(), wide_.w());
  PB_RUN(backend_, pb_start_fine, size_of(fine_.nodes()), fine_.nodes(), fine_.vacuum(),
         wide_.nodes(), wide_.w(), held(), fine_.w());
  const LatticeSolution::Outcome outcome =
      fine_.solve(multigrid_, problem.tolerance, problem.max_iterations);

  PbSolution solution;
  solution.energy = solution.salt_energy =
      problem.medium.thermal_energy() * (beyond + fine_.salt_energy({}));
  solution.grid = layout_.fine;
  solution.iterations = outcome.iterations;
  solution.newton_steps = outcome.newton_steps;
  solution.converged = has_walls && outcome.converged;
  depths = read_charges(atoms, solution);
  if (backend_.opencl() != nullptr) {
    if (!std::isfinite(solution.energy)) fail<DeviceError>("the device's solution is not finite");
    fine_.check_vacuum_of(atoms);
  }
  return solution;
}

// The fine nodes and all crossings share a plan. On a device so do the wide nodes, if they are too
// few to pay for the launches of another. Without salt V is not needed on the nodes.
void Solver::sum_vacuum(const Atoms& atoms) {
  constexpr std::size_t kFewNodes = 1'000'000;
  const bool on_nodes = electrolyte_.has_salt();
  const bool shared = on_nodes && backend_.opencl() != nullptr && layout_.wide.count() < kFewNodes;
  const Targets fine{on_nodes ? layout_.fine : Grid{layout_.origin.point, {1, 1, 1}, {1, 1, 1}}};
  const auto crossings = static_cast<double>(wide_.cuts() + fine_.cuts());
  near_sum_.load({atoms, fine, electrolyte_.law},
                 {(shared ? layout_.wide : layout_.fine).box(), crossings});
  wide_.sum_at_crossings(near_sum_);
  fine_.sum_at_crossings(near_sum_);
  if (!on_nodes) return;
  fine_.sum_on_nodes(near_sum_);
  if (!shared) wide_sum_.load({atoms, {layout_.wide}, electrolyte_.law}, {layout_.wide.box()});
  wide_.sum_on_nodes(shared ? near_sum_ : wide_sum_);
}

// The walls are those of a sphere as wide as the molecule, which keeps the ions out.
void Solver::start_wide() {
  const Box& box = layout_.molecule;
  const Vec3 sides = moved({}, difference(box.high, box.low), 0.5);
  const double radius = std::ranges::min(sides) + electrolyte_.medium.ion_radius;
  const double kappa = electrolyte_.kappa;
  const double factor = std::exp(kappa * electrolyte_.medium.ion_radius) / (1 + kappa * radius);
  PB_RUN(backend_, pb_start_wide, size_of(wide_.nodes()), wide_.nodes(), wide_.vacuum(),
         electrolyte_.eps.solvent, kappa, factor, layout_.origin.relative(moved(box.low, sides, 1)),
         Origin{}.relative(sides), wide_.w());
}

std::vector<float> Solver::read_charges(const Atoms& atoms, PbSolution& solution) {
  std::vector<float4> charges;
  charges.reserve(atoms.size());
  for (std::size_t i = 0; i < atoms.size(); ++i) {
    if (atoms.charges[i] != 0)
      charges.push_back(layout_.origin.relative(atoms.positions[i], atoms.radii[i]));
  }
  std::vector<float> results(2 * charges.size()), depths(atoms.size());
  points_.upload(charges);
  results_.reset(results.size());
  PB_RUN(backend_, pb_at_charges, charges.size(), surface_.arguments(), fine_.arguments(), points_,
         results_);
  results_.download(results);
  const double half_kt = electrolyte_.medium.thermal_energy() / 2;
  solution.shares.resize(atoms.size());
  for (std::size_t i = 0, next = 0; i < atoms.size(); ++i) {
    if (atoms.charges[i] == 0) continue;
    solution.shares[i] = half_kt * atoms.charges[i] * results[next++];
    solution.energy += solution.shares[i];
    depths[i] = results[next++];
  }
  return depths;
}

void Solver::sample(const Atoms& atoms, const Targets& targets, const PairLaw& law, double scale,
                    std::span<float> values) {
  target_sum_.load({atoms, targets, law});
  target_sum_.in_pieces(targets, [&](Range piece, const Array<float>& vacuum) {
    Rows rows{};
    if (const std::optional<Grid>& grid = targets.grid) {
      const Slab slab = slab_of(grid->size, piece);
      const float4 first = layout_.origin.relative(grid->point(slab.first));
      const float4 step = Origin{}.relative(grid->spacing);
      rows = {first.x, first.y,           first.z,           step.x,           step.y,
              step.z,  int(slab.size[0]), int(slab.size[1]), int(slab.size[2])};
    } else {
      std::vector<float4> points(piece.count);
      for (std::size_t i = 0; i < piece.count; ++i)
        points[i] = layout_.origin.relative(targets.points[piece.first + i]);
      points_.upload(points);
    }
    results_.reset(piece.count);
    PB_RUN(backend_, pb_sample, piece.count, surface_.arguments(), fine_.arguments(), wide_.nodes(),
           wide_.w(), held(), rows, points_, vacuum, scale, results_);
    results_.download(values.subspan(piece.first, piece.count));
  });
}

std::vector<float> Solver::wide_values() const {
  std::vector<float> values(layout_.wide.count());
  wide_.w().download(values);
  return values;
}

}  // namespace darkfield::pb
