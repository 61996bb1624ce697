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
  std::optional<PoissonBoltzmann> solver;
  Runtime* scheduler = nullptr;  // the solver's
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
    constexpr double kForThreeSpacings = 1.0 / 8 + 1 + 8;
    if (!runtime.is_settled()) {
      cost += PoissonBoltzmann::estimate(problem).cost * (partner.empty() ? 1 : 3) *
              (options.extrapolate ? kForThreeSpacings : 1);
    }
    Runtime* const now = &runtime.for_work(cost, observer);
    if (now != std::exchange(scheduler, now)) solver.emplace(observer);
  }

  void sample(const Targets& targets, float* values) {
    if (!is_solved) fail<UsageError>("there is no solution for these atoms; solve first");
    if (targets.count() == 0) return;
    solver->sample(*scheduler, targets, {&required(values, "values"), targets.count()},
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
