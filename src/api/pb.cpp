// df_pb: the Poisson-Boltzmann potential and energies of atoms in the caller's memory.
#include "api/kept_runtime.hpp"
#include "api/numbers.hpp"
#include "base/limits.hpp"
#include "field/field.hpp"
#include "field/solvation/energies.hpp"
#include "field/solvation/pb_options.hpp"

using namespace darkfield;
using api::required;

struct df_pb {
  explicit df_pb(const char* const* given)
      : keys(api::read_keys(given, {"grid", "pb"})),
        options(read_pb_options(keys[1])),
        runtime(given) {}

  api::CallbackObserver observer;
  std::vector<Options> keys;  // of [grid] and [pb]
  PbOptions options;
  api::KeptRuntime runtime;
  Atoms atoms, spare;
  std::vector<std::int64_t> partner;
  // The second extrapolates, so that the first keeps its solution.
  std::optional<PoissonBoltzmann> solver, second_solver;
  Runtime* scheduler = nullptr;  // the solvers'
  double cost = 0;               // of all solves, until a device is settled
  bool is_solved = false;

  Grid own_grid() const {
    if (atoms.size() == 0) fail<UsageError>("there are no atoms to solve for; set them first");
    return make_grid(keys[0], atoms);
  }

  // Empty without a partner.
  std::vector<bool> partner_mask() const {
    std::vector<bool> mask(partner.empty() ? 0 : atoms.size());
    for (const std::int64_t atom : partner) {
      if (atom < 0 || atom >= std::ssize(mask)) {
        fail<UsageError>("the binding partner has atom {}, but the atoms run from 0 to {}", atom,
                         mask.size() - 1);
      }
      if (mask[atom]) {
        fail<UsageError>("the binding partner has atom {} twice; it is a list of indices", atom);
      }
      mask[atom] = true;
    }
    if (partner.size() == atoms.size())
      fail<UsageError>("the binding partner has every atom, which leaves nothing to bind to");
    return mask;
  }

  void choose_device(const PbProblem& problem) {
    if (!runtime.is_settled())
      cost += estimate_energies(problem, !partner.empty(), options.extrapolate).cost;
    Runtime* const now = &runtime.for_work(cost, observer);
    if (now == std::exchange(scheduler, now)) return;
    solver.emplace(observer);
    if (options.extrapolate) second_solver.emplace(observer);
  }

  std::vector<BindingEnergy> solve() {
    EnergyRequest request{options.problem(atoms, own_grid()), partner_mask()};
    is_solved = false;
    choose_device(request.problem);
    if (second_solver) request.extrapolator = &*second_solver;
    request.when_solved = [&] { is_solved = true; };
    std::vector<BindingEnergy> levels =
        solve_energies(solver.value(), *scheduler, request, observer);
    if (const std::string doubt = levels[0].doubt(); !doubt.empty()) observer.warn(doubt);
    return levels;
  }

  void sample(const Targets& targets, float* values) {
    if (!is_solved) fail<UsageError>("there is no solution for these atoms; solve first");
    if (targets.count() == 0) return;
    solver.value().sample(*scheduler, targets, {&required(values, "values"), targets.count()},
                          options.scale());
  }
};

namespace {

void read_radii(const void* radii, df_type type, Atoms& atoms) {
  std::vector<double> given(atoms.size());
  api::read_numbers(radii, type, given.data(), given.size(), limits::kCoordinate, "radii");
  const auto wrong = std::ranges::find_if(given, [](double radius) { return radius < 0; });
  if (wrong != given.end())
    fail("number {} of radii is {:g}, and cannot be negative", wrong - given.begin(), *wrong);
  atoms.radii.assign(given.begin(), given.end());
}

df_solvation public_solvation(std::span<const BindingEnergy> levels, bool has_partner) {
  constexpr double kNone = std::numeric_limits<double>::quiet_NaN();
  const auto limit = [&](const auto& energy) {
    if (levels.size() == 1) return df_limit{kNone, kNone};
    const auto [value, error] = extrapolate_to_zero(
        {energy(levels[0]), energy(levels[1]), energy(levels[2])}, levels[0].spacing());
    return df_limit{value, error};
  };
  const BindingEnergy& own = levels[0];
  return {own.complex.energy,
          own.complex.salt_energy,
          has_partner ? df_binding{own.solvation(), own.coulomb, own.total()}
                      : df_binding{kNone, kNone, kNone},
          limit([](const BindingEnergy& level) { return level.complex.energy; }),
          limit([&](const BindingEnergy& level) { return has_partner ? level.total() : kNone; }),
          own.complex.grid.spacing[0],
          static_cast<std::size_t>(own.complex.iterations)};
}

}  // namespace

df_status df_pb_create(const char* const* keys, df_pb** pb) {
  return api::guarded([&] {
    df_pb*& made = required(pb, "pb") = nullptr;
    made = new df_pb(keys);
  });
}

void df_pb_free(df_pb* pb) {
  delete pb;
}

df_status df_pb_set_atoms(df_pb* pb, size_t atoms, const void* xyz, df_type xyz_type,
                          const void* charges, df_type charge_type, const void* radii,
                          df_type radius_type, df_grid* grid) {
  return api::guarded_call(pb, "pb", [&] {
    // The spare takes the numbers, so that a refusal leaves the atoms as they were.
    api::read_atoms(atoms, xyz, xyz_type, charges, charge_type, pb->spare);
    read_radii(radii, radius_type, pb->spare);
    if (grid != nullptr) *grid = api::public_grid(make_grid(pb->keys[0], pb->spare));
    std::swap(pb->atoms, pb->spare);
    pb->is_solved = false;
  });
}

df_status df_pb_set_partner(df_pb* pb, size_t count, const int64_t* atoms) {
  return api::guarded_call(pb, "pb", [&] {
    if (count > 0) required(atoms, "atoms");
    pb->partner.assign(atoms, atoms + count);
  });
}

df_status df_pb_solve(df_pb* pb, df_solvation* solvation, double* shares, double* binding_shares) {
  return api::guarded_call(pb, "pb", [&] {
    const bool has_partner = !pb->partner.empty();
    if (binding_shares != nullptr && !has_partner)
      fail<UsageError>("binding_shares needs a partner; set one first");
    const std::vector<BindingEnergy> levels = pb->solve();
    if (solvation != nullptr) *solvation = public_solvation(levels, has_partner);
    if (shares != nullptr) std::ranges::copy(levels[0].complex.shares, shares);
    if (binding_shares != nullptr) {
      std::ranges::transform(levels[0].solvation_shares, levels[0].coulomb_shares, binding_shares,
                             std::plus());
    }
    if (!std::ranges::all_of(levels, &BindingEnergy::converged)) {
      fail<api::NotConverged>(
          "the Poisson-Boltzmann solve did not converge; {}",
          convergence_advice(std::ranges::any_of(levels, &BindingEnergy::newton_gave_up),
                             pb->options.max_iterations));
    }
  });
}

df_status df_pb_on_grid(df_pb* pb, const df_grid* grid, float* values) {
  return api::guarded_call(pb, "pb",
                           [&] { pb->sample({api::read_grid(required(grid, "grid"))}, values); });
}

df_status df_pb_at_points(df_pb* pb, size_t points, const void* xyz, df_type xyz_type,
                          float* values) {
  return api::guarded_call(pb, "pb", [&] {
    std::vector<Vec3> positions;
    api::read_positions(xyz, xyz_type, points, "points", positions);
    pb->sample({std::nullopt, positions}, values);
  });
}
