// df_potential: the Coulomb potential of atoms in the caller's memory.
#include "field/coulomb/potential.hpp"

#include "api/kept_runtime.hpp"
#include "base/limits.hpp"
#include "field/coulomb/coulomb_options.hpp"
#include "field/coulomb/probes.hpp"
#include "field/field.hpp"

using namespace darkfield;
using api::required;

struct df_potential {
  explicit df_potential(const char* const* given)
      : keys(api::read_keys(given, {"grid", "coulomb"})), runtime(given) {
    read_law(keys[1]);
  }

  api::CallbackObserver observer;
  std::vector<Options> keys;  // of [grid] and [coulomb]
  api::KeptRuntime runtime;
  Atoms atoms;
  std::optional<Potential> sum;
  std::pair<std::size_t, std::size_t> sizes;

  void compute(const Targets& targets, float* values) {
    if (atoms.size() == 0) fail<UsageError>("the potential has no atoms; set them first");
    if (targets.count() == 0) return;
    // A Potential adapts to the errors that it measures, so another system needs a new one.
    if (const std::pair now{atoms.size(), targets.count()}; now != std::exchange(sizes, now))
      sum.emplace(read_method(keys[1]), keys[1].real("tolerance"), observer);
    const std::span out(&required(values, "values"), targets.count());
    const Probes probes({atoms, targets, read_law(keys[1])}, false);
    const PotentialProblem problem = probes.problem();
    const double cost =
        runtime.is_settled() ? 0 : sum->estimate(problem, runtime.cpu(observer)).cost;
    sum->compute(runtime.for_work(cost, observer), problem, out);
    probes.add_coincident(out);
  }
};

namespace {

// Passes each number to `put`, with its index, once it is known to be within `limit`.
template <class Put>
void read_numbers(const void* numbers, df_type type, std::size_t count, double limit,
                  std::string_view name, const Put& put) {
  if (type != DF_FLOAT && type != DF_DOUBLE)
    fail<UsageError>("{} must be DF_FLOAT or DF_DOUBLE", name);
  if (count > 0) required(static_cast<const char*>(numbers), name);
  for (std::size_t i = 0; i < count; ++i) {
    const double value = type == DF_FLOAT ? static_cast<const float*>(numbers)[i]
                                          : static_cast<const double*>(numbers)[i];
    if (!(std::abs(value) <= limit))
      fail("number {} of {} is {:g}, and must be within {:g} of zero", i, name, value, limit);
    put(i, value);
  }
}

std::vector<Vec3> read_positions(const void* xyz, df_type type, std::size_t count,
                                 std::string_view name) {
  std::vector<Vec3> positions(count);
  read_numbers(xyz, type, 3 * count, limits::kCoordinate, name,
               [&](std::size_t i, double value) { positions[i / 3][i % 3] = value; });
  return positions;
}

}  // namespace

df_status df_potential_create(const char* const* keys, df_potential** potential) {
  return api::guarded([&] {
    df_potential*& made = required(potential, "potential") = nullptr;
    made = new df_potential(keys);
  });
}

void df_potential_free(df_potential* potential) {
  delete potential;
}

df_status df_potential_set_atoms(df_potential* potential, size_t atoms, const void* xyz,
                                 df_type xyz_type, const void* charges, df_type charge_type,
                                 df_grid* grid) {
  return api::guarded_call(potential, "potential", [&] {
    if (atoms == 0 || atoms > limits::kAtoms)
      fail<UsageError>("there must be from 1 to {} atoms, not {}", limits::kAtoms, atoms);
    Atoms given{read_positions(xyz, xyz_type, atoms, "xyz"), std::vector<double>(atoms), {}, {}};
    read_numbers(charges, charge_type, atoms, limits::kCharge, "charges",
                 [&](std::size_t i, double value) { given.charges[i] = value; });
    potential->atoms = std::move(given);
    if (grid == nullptr) return;
    const Grid made = make_grid(potential->keys[0], potential->atoms);
    check_grid(made);
    std::ranges::copy(made.origin, grid->origin);
    std::ranges::copy(made.spacing, grid->spacing);
    std::ranges::copy(made.size, grid->size);
  });
}

df_status df_potential_on_grid(df_potential* potential, const df_grid* grid, float* values) {
  return api::guarded_call(potential, "potential", [&] {
    const df_grid& given = required(grid, "grid");
    const Grid own{std::to_array(given.origin), std::to_array(given.spacing),
                   std::to_array(given.size)};
    for (int a = 0; a < 3; ++a) {
      if (!(own.spacing[a] >= 1e-4 && own.spacing[a] <= 1e4) || !std::isfinite(own.origin[a]) ||
          own.size[a] == 0)
        fail<UsageError>(
            "a grid needs a finite origin, a spacing from 0.0001 to 10000, and at least one point "
            "a side");
    }
    check_grid(own);
    potential->compute({own}, values);
  });
}

df_status df_potential_at_points(df_potential* potential, size_t points, const void* xyz,
                                 df_type xyz_type, float* values) {
  return api::guarded_call(potential, "potential", [&] {
    const std::vector<Vec3> positions = read_positions(xyz, xyz_type, points, "points");
    potential->compute({std::nullopt, positions}, values);
  });
}
