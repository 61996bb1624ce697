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
    const ShallowCharges shallow(problem, depths, lattice.spacing, solution.shares);
    if (lattice.may_refine && halvings < kMostHalvings && shallow.call_for_refining()) continue;
    solution.doubt = shallow.doubt();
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
  refuse_charges_beyond(problem, layout_.molecule);
  check_memory(atoms.size());
  electrolyte_.set(problem.medium);
  surface_.build(atoms, problem.medium.probe_radius, layout_);
  observer_.check_cancelled();
  for (std::size_t n = 0; n < layout_.wide.size(); ++n) {
    if (n == wide_.size()) wide_.emplace_back(backend_, observer_, electrolyte_);
    wide_[n].cut(surface_, layout_.origin, layout_.wide[n]);
  }
  fine_.cut(surface_, layout_.origin, layout_.fine);
  observer_.check_cancelled();
  sum_vacuum(atoms);

  PbSolution solution = solve_lattices(problem);
  depths = read_charges(atoms, solution);
  if (backend_.opencl() != nullptr) {
    if (!std::isfinite(solution.energy)) fail<DeviceError>("the device's solution is not finite");
    fine_.check_vacuum_of(atoms);
  }
  return solution;
}

// The fine nodes and all crossings share a plan. On a device so do the first wide nodes, if they
// are too few to pay for the launches of another. Without salt V is not needed on the nodes.
void Solver::sum_vacuum(const Atoms& atoms) {
  constexpr std::size_t kFewNodes = 1'000'000;
  const std::vector<Grid>& wide = layout_.wide;
  const bool on_nodes = electrolyte_.has_salt();
  const bool shared = on_nodes && backend_.opencl() != nullptr && wide[0].count() < kFewNodes;
  const Targets fine{on_nodes ? layout_.fine : Grid{layout_.origin.point, {1, 1, 1}, {1, 1, 1}}};
  const auto crossings = static_cast<double>(wide_[0].cuts() + fine_.cuts());
  near_sum_.load({atoms, fine, electrolyte_.law},
                 {(shared ? wide[0] : layout_.fine).box(), crossings});
  fine_.sum_at_crossings(near_sum_);
  if (on_nodes) fine_.sum_on_nodes(near_sum_);
  for (std::size_t n = 0; n < wide.size(); ++n) {
    wide_[n].sum_at_crossings(near_sum_);
    if (!on_nodes) continue;
    if (n > 0 || !shared) wide_sum_.load({atoms, {wide[n]}, electrolyte_.law}, {wide[n].box()});
    wide_[n].sum_on_nodes(n > 0 || !shared ? wide_sum_ : near_sum_);
  }
}

// By the nonlinear equation, no surface seems from afar to be at over about 6 kT for an ion.
void Solver::start_outermost() {
  const LatticeSolution& last = wide_[layout_.wide.size() - 1];
  const Box& box = layout_.molecule;
  const Vec3 sides = moved({}, difference(box.high, box.low), 0.5);
  const double highest = electrolyte_.is_nonlinear() ? 6 / electrolyte_.steepest : 0;
  PB_RUN(backend_, pb_start_outermost, size_of(last.nodes()), last.nodes(), last.vacuum(),
         electrolyte_.eps.solvent, electrolyte_.kappa, electrolyte_.medium.ion_radius, highest,
         layout_.origin.relative(moved(box.low, sides, 1)), Origin{}.relative(sides), last.w());
}

// From the outside in. The outer lattices are too coarse for the ions that condense on a molecule,
// so with the nonlinear equation each is then matched to the one within it, and all are solved
// again.
PbSolution Solver::solve_lattices(const PbProblem& problem) {
  PbSolution solution;
  solution.grid = layout_.fine;
  const auto solve = [&](LatticeSolution& lattice) {
    const double tolerance = (&lattice == &fine_ ? 1 : 10) * problem.tolerance;
    const LatticeSolution::Outcome outcome =
        lattice.solve(multigrid_, tolerance, problem.max_iterations);
    solution.iterations = outcome.iterations;
    solution.newton_steps = outcome.newton_steps;
    solution.converged &= outcome.converged;
    solution.newton_gave_up |= outcome.newton_gave_up;
  };
  const std::size_t last = layout_.wide.size() - 1;
  const auto solve_inwards = [&] {
    for (std::size_t n = last; n-- > 0;) {
      wide_[n].take_walls(wide_[n + 1], held());
      solve(wide_[n]);
    }
  };
  start_outermost();
  solve(wide_[last]);
  solve_inwards();
  if (electrolyte_.is_nonlinear()) {
    for (std::size_t n = 1; n <= last; ++n) {
      wide_[n].match(wide_[n - 1], fine_.nodes(), held());
      solve(wide_[n]);
    }
    solve_inwards();
  }
  // Within a Debye length of the atoms, w is smoother than the potential.
  fine_.take_walls(wide_[0], 0);
  solve(fine_);

  double salt_energy = fine_.salt_energy({});
  for (std::size_t n = 0; n <= last; ++n) {
    salt_energy += wide_[n].salt_energy(within(n));
    if (held() != 0)
      PB_RUN(backend_, pb_add_vacuum, layout_.wide[n].count(), wide_[n].vacuum(), held(),
             wide_[n].w());
  }
  solution.energy = solution.salt_energy = problem.medium.thermal_energy() * salt_energy;
  return solution;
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
    for (std::size_t n = layout_.wide.size(); n-- > 0;) {
      const float missing = held() == 0 ? 1 / electrolyte_.eps.solvent : 0;
      PB_RUN(backend_, pb_sample_wide, piece.count, wide_[n].nodes(), within(n),
             n + 1 < layout_.wide.size(), wide_[n].w(), missing, rows, points_, vacuum, scale,
             results_);
    }
    PB_RUN(backend_, pb_sample, piece.count, surface_.arguments(), fine_.arguments(), rows, points_,
           vacuum, scale, results_);
    results_.download(values.subspan(piece.first, piece.count));
  });
}

std::vector<float> Solver::outermost_values() const {
  std::vector<float> values(layout_.wide.back().count());
  wide_[layout_.wide.size() - 1].w().download(values);
  return values;
}

}  // namespace darkfield::pb
