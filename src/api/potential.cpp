// df_potential: the Coulomb potential of atoms in the caller's memory, and their energy and forces.
#include "field/coulomb/potential.hpp"

#include "api/atom_pairs.hpp"
#include "api/kept_runtime.hpp"
#include "api/numbers.hpp"
#include "field/coulomb/coulomb_options.hpp"
#include "field/field.hpp"
#include "field/points/probes.hpp"
#include "molecule/given_cell.hpp"

using namespace darkfield;
using api::required;

struct df_potential {
  explicit df_potential(const char* const* given)
      : keys(api::read_keys(given, {"grid", "coulomb"})),
        law(read_law(keys[1])),
        runtime(given),
        pairs(static_cast<Exclude>(std::max<std::size_t>(keys[1].choice("exclude"), 1) - 1)) {}

  api::CallbackObserver observer;
  std::vector<Options> keys;  // of [grid] and [coulomb]
  PairLaw law;
  api::KeptRuntime runtime;
  Atoms atoms, spare;
  std::optional<Cell> cell;
  api::AtomPairs pairs;
  std::optional<Potential> sum;
  std::tuple<std::size_t, std::size_t, Boundary, bool> kind;  // of what `sum` has summed

  Boundary boundary() const {
    const std::string name = keys[1].text("boundary");
    if (name == "open" || (name == "auto" && !cell)) return Boundary::open;
    if (!cell) fail<UsageError>("boundary={} needs a cell", name);
    return name == "slab" ? Boundary::slab : Boundary::periodic;
  }

  const Atoms& given_atoms() const {
    if (atoms.size() == 0) fail<UsageError>("the potential has no atoms; set them first");
    return atoms;
  }

  Grid own_grid() const {
    return make_grid(keys[0], given_atoms(), boundary(), cell.value_or(Cell()));
  }

  // Only a grid over a cell can be skewed.
  Matrix3 grid_axes() const { return boundary() == Boundary::open ? kIdentity : own_grid().axes; }

  void compute(const Targets& targets, const SumOutputs& out) {
    const bool on_atoms = targets.points.data() == given_atoms().positions.data();
    if (!on_atoms && pairs.are_used()) fail<UsageError>("exclusions are for values at the atoms");
    if (targets.count() == 0) return;
    const PotentialProblem given{
        atoms, targets, law, boundary(), cell.value_or(Cell()), pairs.exclusions(atoms.size())};
    check_law(keys[1], law, given.boundary);
    // A Potential adapts to the errors that it measures, so another system needs a new one.
    const std::tuple now{atoms.size(), targets.count(), given.boundary, on_atoms};
    const bool is_new = now != std::exchange(kind, now);
    if (is_new) sum.emplace(read_method(keys[1]), keys[1].real("tolerance"), observer);
    const Probes probes(given, on_atoms);
    const PotentialProblem problem = probes.problem();
    // In a cell, the cost follows from the sizes alone, and an estimate sorts the atoms.
    const bool is_known = runtime.is_settled() || (!is_new && given.boundary != Boundary::open);
    const double cost =
        is_known ? 0 : sum->estimate(problem, runtime.cpu(observer), !out.electric.empty()).cost;
    sum->compute(runtime.for_work(cost, observer), problem, out);
    probes.add_coincident(out.values);
  }
};

namespace {

void write_matrix(const Matrix3& matrix, double* to) {
  for (const Vec3& row : matrix) to = std::ranges::copy(row, to).out;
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

df_status df_potential_set_cell(df_potential* potential, size_t count, const double* cell) {
  return api::guarded_call(potential, "potential", [&] {
    potential->cell =
        count == 0
            ? std::nullopt
            : std::optional(cell_from_numbers({&required(cell, "cell"), count},
                                              potential->keys[1].text("boundary") == "slab"));
  });
}

df_status df_potential_set_pairs(df_potential* potential, df_pairs kind, size_t pairs,
                                 const int64_t* atoms) {
  return api::guarded_call(potential, "potential", [&] {
    if (kind != DF_BONDS && kind != DF_EXCLUDED)
      fail<UsageError>("kind must be DF_BONDS or DF_EXCLUDED");
    if (pairs > 0) required(atoms, "atoms");
    potential->pairs.set(kind == DF_BONDS, {atoms, 2 * pairs});
  });
}

df_status df_potential_set_atoms(df_potential* potential, size_t atoms, const void* xyz,
                                 df_type xyz_type, const void* charges, df_type charge_type,
                                 df_grid* grid) {
  return api::guarded_call(potential, "potential", [&] {
    // The spare takes the numbers, so that a refusal leaves the atoms as they were.
    api::read_atoms(atoms, xyz, xyz_type, charges, charge_type, potential->spare);
    std::swap(potential->atoms, potential->spare);
    if (grid != nullptr) *grid = api::public_grid(potential->own_grid());
  });
}

df_status df_potential_grid_axes(df_potential* potential, double* axes) {
  return api::guarded_call(potential, "potential",
                           [&] { write_matrix(potential->grid_axes(), &required(axes, "axes")); });
}

df_status df_potential_on_grid(df_potential* potential, const df_grid* grid, float* values) {
  return api::guarded_call(potential, "potential", [&] {
    const df_grid& given = required(grid, "grid");
    const Grid own = api::read_grid(given, potential->grid_axes());
    potential->compute({own}, {{&required(values, "values"), own.count()}});
  });
}

df_status df_potential_at_points(df_potential* potential, size_t points, const void* xyz,
                                 df_type xyz_type, float* values) {
  return api::guarded_call(potential, "potential", [&] {
    std::vector<Vec3> positions;
    api::read_positions(xyz, xyz_type, points, "points", positions);
    if (points > 0) required(values, "values");
    potential->compute({std::nullopt, positions}, {{values, points}});
  });
}

df_status df_potential_at_atoms(df_potential* potential, float* values, float* forces,
                                double* energy, double* virial) {
  return api::guarded_call(potential, "potential", [&] {
    const Atoms& atoms = potential->given_atoms();
    if (virial != nullptr) required(forces, "forces, which the virial needs,");
    Matrix3 strain{};
    potential->compute({std::nullopt, atoms.positions},
                       {{&required(values, "values"), atoms.size()},
                        {forces, forces != nullptr ? 3 * atoms.size() : 0},
                        virial != nullptr ? &strain : nullptr});
    api::for_each_stretch(forces != nullptr ? atoms.size() : 0,
                          [&](std::size_t first, std::size_t end) {
                            for (std::size_t i = 3 * first; i < 3 * end; i += 3) {
                              const auto charge = static_cast<float>(atoms.charges[i / 3]);
                              for (int a = 0; a < 3; ++a) forces[i + a] *= charge;
                            }
                          });
    if (energy != nullptr) *energy = energy_of(atoms, {values, atoms.size()});
    if (virial != nullptr) write_matrix(strain, virial);
  });
}
