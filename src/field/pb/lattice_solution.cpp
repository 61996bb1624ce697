#include "field/pb/lattice_solution.hpp"

#include <numbers>
#include <utility>

namespace darkfield::pb {

void Electrolyte::set(const PbMedium& given) {
  medium = given;
  law = {coulomb_constant(kPotentialUnits[0], medium.temperature)};
  eps = {static_cast<float>(medium.solute_dielectric), static_cast<float>(medium.dielectric)};
  kappa = medium.kappa();
  steepest = 0;
  if (!is_nonlinear()) return;
  std::vector<float> species;
  for (const SaltIon& ion : medium.salt) {
    if (ion.concentration == 0 || ion.charge == 0) continue;
    species.push_back(static_cast<float>(ion.charge));
    species.push_back(static_cast<float>(ion.concentration / (2 * medium.ionic_strength())));
    steepest = std::max(steepest, static_cast<float>(std::abs(ion.charge)));
  }
  ions.upload(species);
}

Salt Electrolyte::salt(double spacing, bool linear) const {
  const double mass = medium.dielectric * std::pow(kappa * spacing, 2) / double{kOpen};
  return {static_cast<float>(mass), linear ? 0 : static_cast<int>(ions.size() / 2)};
}

LatticeSolution::LatticeSolution(Backend& backend, const Observer& observer,
                                 const Electrolyte& electrolyte)
    : backend_(backend),
      observer_(observer),
      electrolyte_(electrolyte),
      sum_(backend),
      kinds_(backend),
      starts_(backend),
      marks_(backend),
      unsettled_(backend),
      cuts_(backend),
      crossings_(backend),
      cut_vacuum_(backend),
      vacuum_(backend),
      w_(backend),
      defect_(backend),
      row_sums_(backend) {}

static_assert(kFixedUnit == 0x1p-38, "pb_crossings has this unit");

void LatticeSolution::cut(const ExcludedSurface& surface, const Origin& origin, const Grid& grid) {
  grid_ = grid;
  nodes_ = origin.cubes(grid);
  is_solved_ = has_defect_ = false;
  core_.reset();
  kinds_.reset(with_slack(grid.count()));
  marks_.reset(with_slack(grid.count()));
  w_.reset(with_slack(grid.count()));
  const int side = backend_.opencl() == nullptr ? LANE_BRICK : 1;
  const double ion_radius = electrolyte_.has_salt() ? electrolyte_.medium.ion_radius : 0;
  PB_RUN(backend_, pb_kinds, bricks_of(nodes_, side), surface.arguments(), nodes_, ion_radius,
         kinds_);

  const int3 bricks = bricks_of(nodes_, kCutBrick);
  starts_.reset(with_slack(count_of(bricks) + 1));
  PB_RUN(backend_, pb_list_cuts, bricks, nodes_, kinds_, 0, starts_, marks_, cuts_);
  const std::size_t count = sum_(starts_, count_of(bricks));
  if (count >= 1U << 30) fail("the surface cuts too many edges of the grid: {}", count);
  cuts_.reset(with_slack(count));
  cut_vacuum_.reset(with_slack(count));
  crossings_.reset(with_slack(count));
  crossings_.reset(count);
  PB_RUN(backend_, pb_list_cuts, bricks, nodes_, kinds_, 1, starts_, marks_, cuts_);
  PB_RUN(backend_, pb_crossings, count, surface.arguments(), nodes_, kinds_, cuts_,
         Particle{to_fixed(origin.point), 0, 0}, crossings_);
}

void LatticeSolution::take_walls(const LatticeSolution& outer, float held) {
  PB_RUN(backend_, pb_take, size_of(nodes_), nodes_, vacuum_, outer.nodes_, outer.w_, outer.vacuum_,
         held, true, Cubes{}, !is_solved_, w_);
}

// The core reaches half way to the inner walls, whose own values came from here.
void LatticeSolution::match(const LatticeSolution& inner, const Cubes& molecule, float held) {
  const Cubes& all = inner.nodes_;
  PB_RUN(backend_, pb_take, size_of(nodes_), nodes_, vacuum_, all, inner.w_, inner.vacuum_, held,
         false, molecule, false, w_);
  const int inset = static_cast<int>((molecule.x - all.x) / 2 / all.side);
  const float3 first = node_at(all, ijk(inset, inset, inset));
  core_ = {first.x,           first.y, first.z, all.side, all.nx - 2 * inset, all.ny - 2 * inset,
           all.nz - 2 * inset};
  defect_.reset(with_slack(grid_.count()));
  has_defect_ = true;
}

// Newton's method starts from the linear solution, and solves each of its steps loosely.
LatticeSolution::Outcome LatticeSolution::solve(Multigrid& multigrid, double tolerance,
                                                int max_iterations) {
  constexpr double kStepTolerance = 1e-2, kSettled = 1e-3;  // the last in kT/e
  constexpr int kMostSteps = 60;
  multigrid.lay_out(nodes_);
  for (Outcome outcome;; ++outcome.newton_steps) {
    const bool first = !std::exchange(is_solved_, true);
    PB_RUN(backend_, pb_assemble, size_of(nodes_), arguments(),
           electrolyte_.salt(nodes_.side, first), electrolyte_.ions, vacuum_, has_defect_,
           core_.has_value(), core_.value_or(Cubes{}), defect_, multigrid.equations());
    core_.reset();
    const Multigrid::Outcome linear =
        multigrid.solve(first ? tolerance : kStepTolerance, max_iterations, observer_);
    outcome.iterations += linear.iterations;
    uint unsettled = first && electrolyte_.is_nonlinear() ? 1 : 0;
    if (!first) unsettled_.upload({&unsettled, 1});
    PB_RUN(backend_, pb_correct, size_of(nodes_), nodes_, kinds_, vacuum_, electrolyte_.eps.solvent,
           multigrid.finest(), multigrid.solution(), electrolyte_.steepest, first, kSettled,
           unsettled_, w_);
    if (!first) unsettled_.download({&unsettled, 1});
    outcome.converged = linear.converged && unsettled == 0;
    outcome.newton_gave_up = unsettled != 0 && outcome.newton_steps == kMostSteps;
    if (unsettled == 0 || !linear.converged || outcome.newton_gave_up) return outcome;
  }
}

double LatticeSolution::salt_energy(const Cubes& inner) {
  if (!electrolyte_.is_nonlinear()) return 0;
  std::vector<float> sums(grid_.size[0] * grid_.size[1]);
  row_sums_.reset(sums.size());
  PB_RUN(backend_, pb_salt_energy, sums.size(), nodes_, inner, kinds_, vacuum_, w_,
         electrolyte_.eps.solvent, electrolyte_.salt(nodes_.side, false), electrolyte_.ions,
         row_sums_);
  row_sums_.download(sums);
  return std::accumulate(sums.begin(), sums.end(), 0.0) * grid_.spacing[0] /
         (4 * std::numbers::pi * electrolyte_.law.scale);
}

}  // namespace darkfield::pb
