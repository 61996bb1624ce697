// The self-test of the Poisson-Boltzmann solver, against float64 references of its own.
#include "field/checks.hpp"

#include "field/pb/solver.hpp"

namespace darkfield::selftest {
namespace {

constexpr double kCheckProbe = 1.3;

// The places that may be the nearest to a point at which a probe enters no atom: on one grown
// sphere, on the circle of two, and where three meet.
std::vector<Vec3> probe_candidates(const Atoms& atoms, const Vec3& point) {
  const auto towards = [](const Vec3& from, const Vec3& way, double length) {
    return moved(from, way, length / length_of(way));
  };
  const auto grown = [&](std::size_t i) { return atoms.radii[i] + kCheckProbe; };
  std::vector<Vec3> places{point};
  for (std::size_t i = 0; i < atoms.size(); ++i) {
    const Vec3& first = atoms.positions[i];
    places.push_back(towards(first, difference(point, first), grown(i)));
    for (std::size_t j = 0; j < i; ++j) {
      const Vec3 axis = towards({}, difference(atoms.positions[j], first), 1);
      const auto flat = [&](const Vec3& a) { return moved(a, axis, -dot(a, axis)); };
      const double apart = std::sqrt(distance_squared(atoms.positions[j], first));
      const double along =
          (apart * apart + grown(i) * grown(i) - grown(j) * grown(j)) / (2 * apart);
      if (std::abs(along) >= grown(i)) continue;
      const Vec3 centre = moved(first, axis, along);
      const double radius = std::sqrt(grown(i) * grown(i) - along * along);
      places.push_back(towards(centre, flat(difference(point, centre)), radius));
      for (std::size_t k = 0; k < j; ++k) {
        const Vec3 third = difference(atoms.positions[k], centre), way = flat(third);
        const double out =
            (radius * radius + dot(third, third) - grown(k) * grown(k)) / (2 * length_of(way));
        if (std::abs(out) >= radius) continue;
        const double aside = std::sqrt(radius * radius - out * out);
        for (const double side : {aside, -aside})
          places.push_back(towards(towards(centre, way, out), cross(axis, way), side));
      }
    }
  }
  return places;
}

// The depth of a point under the surface. It is negative in the solvent.
double reference_depth(const Atoms& atoms, const Vec3& point) {
  double nearest = HUGE_VAL;
  for (const Vec3& place : probe_candidates(atoms, point)) {
    bool fits = distance_squared(place, point) < nearest;
    for (std::size_t i = 0; fits && i < atoms.size(); ++i) {
      fits = distance_squared(place, atoms.positions[i]) >
             std::pow(atoms.radii[i] + kCheckProbe, 2) - 1e-9;
    }
    if (fits) nearest = distance_squared(place, point);
  }
  return std::sqrt(nearest) - kCheckProbe;
}

template <class T>
std::vector<T> first_of(const Array<T>& array, std::size_t count) {
  std::vector<T> values(count);
  array.download(values);
  return values;
}

// A few atoms, cut by a lattice that is just large enough for a device to launch its own sweeps.
struct CutMolecule {
  CutMolecule(Trial& trial, const PbMedium& medium)
      : electrolyte(trial.backend()),
        surface(trial.backend()),
        lattice(trial.backend(), observer, electrolyte) {
    for (const float number : random_floats(atoms.size(), 22))
      atoms.radii.push_back(1.5F + 0.4F * number);
    const pb::Layout layout(atoms, medium, {});
    electrolyte.set(medium);
    surface.build(atoms, medium.probe_radius, layout);
    lattice.cut(surface, layout.origin, grid);
    kinds = first_of(std::get<2>(lattice.arguments()), grid.count());
    cuts = first_of(std::get<4>(lattice.arguments()), lattice.cuts());
  }

  bool is_solute(std::size_t node) const { return kinds[node] == pb::kSolute; }
  std::size_t stride(int axis) const { return pb::stride_of(lattice.nodes(), axis); }
  Vec3 crossing(const pb::Cut& cut) const {
    return moved(grid.point(cut.node), grid.step(cut.axis),
                 is_solute(cut.node) ? cut.solute : 1 - cut.solute);
  }

  Observer observer;
  Atoms atoms = random_atoms(9, {{-4, -4, -1}, {4, 4, 1}}, 21);
  Grid grid{{-7.9, -8.6, -4.4}, {0.8, 0.8, 0.8}, {21, 23, 12}};
  pb::Electrolyte electrolyte;
  pb::ExcludedSurface surface;
  pb::LatticeSolution lattice;
  std::vector<pb::uchar> kinds;
  std::vector<pb::Cut> cuts;
};

// The difference equations on the backend's own cuts, with walls of 0, by over-relaxation.
Values reference_solution(const CutMolecule& molecule) {
  const PbMedium& medium = molecule.electrolyte.medium;
  const Grid& grid = molecule.grid;
  const double inside = medium.solute_dielectric, outside = medium.dielectric;
  const Values vacuum = potentials(molecule.atoms, molecule.electrolyte.law, {grid});
  Values source(grid.count()), w(grid.count());
  std::vector<Vec3> edges(grid.count());
  for (std::size_t n = 0; n < w.size(); ++n)
    edges[n].fill(molecule.is_solute(n) ? inside : outside);
  for (const pb::Cut& cut : molecule.cuts) {
    const double edge = edges[cut.node][cut.axis] =
        1 / (cut.solute / inside + (1 - cut.solute) / outside);
    const double flux =
        (molecule.is_solute(cut.node) ? edge : -edge) * (1 / inside - 1 / outside) *
        reference_potential(molecule.atoms, molecule.electrolyte.law, molecule.crossing(cut));
    source[cut.node] -= flux;
    source[cut.node + molecule.stride(cut.axis)] += flux;
  }
  const double mass =
      outside * std::pow(medium.kappa() * grid.spacing[0], 2) / (2 * medium.ionic_strength());
  for (int sweep = 0; sweep < 150; ++sweep) {
    for (std::size_t n = 0; n < w.size(); ++n) {
      const Size3 at = unflatten(n, grid.size);
      if (pb::is_wall(molecule.lattice.nodes(), pb::ijk(int(at[0]), int(at[1]), int(at[2]))))
        continue;
      double residual = source[n], slope = 0;
      for (int axis = 0; axis < 3; ++axis) {
        const std::size_t next = n + molecule.stride(axis), last = n - molecule.stride(axis);
        residual += edges[n][axis] * (w[next] - w[n]) + edges[last][axis] * (w[last] - w[n]);
        slope += edges[n][axis] + edges[last][axis];
      }
      for (const SaltIon& ion : medium.salt) {
        if (molecule.is_solute(n) || molecule.kinds[n] == 0) break;
        const double ions = mass * molecule.kinds[n] / double{pb::kOpen} * ion.concentration *
                            std::exp(-ion.charge * (w[n] + vacuum[n] / outside));
        residual += ions * ion.charge;
        slope += ions * ion.charge * ion.charge;
      }
      w[n] += 1.6 * residual / slope;
    }
  }
  return w;
}

}  // namespace

void check_pb_surface(Trial& trial) {
  const CutMolecule molecule(trial, {.ion_radius = 1, .probe_radius = kCheckProbe});
  Values kinds, expected, depths;
  std::size_t cuts = 0;
  for (std::size_t node = 0; node < molecule.grid.count(); ++node) {
    const Vec3 point = molecule.grid.point(node);
    double share = 1;
    for (std::size_t i = 0; i < molecule.atoms.size(); ++i) {
      const double gap =
          std::sqrt(distance_squared(point, molecule.atoms.positions[i])) - molecule.atoms.radii[i];
      share = std::clamp(0.5 + (gap - 1) / molecule.grid.spacing[0], 0.0, share);
    }
    kinds.push_back(molecule.is_solute(node) ? -1 : molecule.kinds[node] / double{pb::kOpen});
    expected.push_back(share < 1 && reference_depth(molecule.atoms, point) > 0 ? -1 : share);
    for (int axis = 0; axis < 3 && molecule.is_solute(node); ++axis) {
      for (const std::size_t other : {node - molecule.stride(axis), node + molecule.stride(axis)})
        cuts += molecule.is_solute(other) ? 0 : 1;
    }
  }
  trial.compare(kinds, expected);
  for (const pb::Cut& cut : molecule.cuts)
    depths.push_back(reference_depth(molecule.atoms, molecule.crossing(cut)));
  trial.compare(depths, Values(cuts));
}

void check_pb_equations(Trial& trial) {
  CutMolecule molecule(trial, {.salt = {{2, 0.1}, {-1, 0.2}}, .ion_radius = 1, .nonlinear = true});
  pb::Vacuum vacuum(trial.backend(), molecule.observer);
  vacuum.load({molecule.atoms, {molecule.grid}, molecule.electrolyte.law});
  molecule.lattice.sum_at_crossings(vacuum);
  molecule.lattice.sum_on_nodes(vacuum);
  const std::vector<float> zeros(molecule.grid.count());
  molecule.lattice.w().buffer().write(zeros.data(), zeros.size() * sizeof(float));
  pb::Multigrid multigrid(trial.backend());
  if (!molecule.lattice.solve(multigrid, 1e-2, 20).converged) fail("it did not converge");
  trial.compare(widened(first_of(molecule.lattice.w(), zeros.size())),
                reference_solution(molecule));
}

// An ion in strong salt, by Born, Debye and Hückel. Its charge is too small for the nonlinear
// equation to differ.
void check_pb_ion(Trial& trial) {
  constexpr double kCharge = 0.1, kRadius = 2.6;
  const Atoms ion{{{0.21, -0.13, 0.34}}, {kCharge}, {kRadius}, {}};
  const PbMedium medium{
      .solute_dielectric = 20, .salt = monovalent_salt(1), .ion_radius = 1, .nonlinear = true};
  pb::Layout layout(ion, medium, {});
  layout.fine = {{-5, -6, -5}, {1, 1, 1}, {11, 13, 12}};
  layout.wide = {{{-7.5, -7.5, -7.5}, {1.5, 1.5, 1.5}, {12, 11, 11}},
                 {{-12, -10, -10}, {2, 2, 2}, {13, 11, 11}}};
  Observer observer;
  pb::Solver solver(trial.backend(), observer);
  std::vector<float> depths;
  const double energy = solver.solve_on(layout, {ion, medium, {}, 1e-2}, depths).energy;

  const PairLaw law{coulomb_constant(kPotentialUnits[0], medium.temperature)};
  const double kappa = medium.kappa(), closest = kRadius + medium.ion_radius;
  const auto in_water = [&](double r) {
    const double screened = std::exp(-kappa * std::max(r - closest, 0.0)) / std::max(r, closest) /
                            (1 + kappa * closest);
    return law.scale * kCharge / medium.dielectric *
           (screened + std::max(1 / r - 1 / closest, 0.0));
  };
  const double reaction =
      in_water(kRadius) - law.scale * kCharge / (medium.solute_dielectric * kRadius);
  trial.compare({energy}, {medium.thermal_energy() * kCharge * reaction / 2});
  const Grid line{{-8.39, 0.3, 0.2}, {0.43, 1, 1}, {18, 1, 1}};
  std::vector<float> values(line.count());
  solver.sample(ion, {line}, law, 1, values);
  Values expected;
  for (std::size_t i = 0; i < line.count(); ++i) {
    const double r = std::sqrt(distance_squared(line.point(i), ion.positions[0]));
    expected.push_back(r > kRadius
                           ? in_water(r)
                           : reaction + law.scale * kCharge / (medium.solute_dielectric * r));
  }
  trial.compare(widened(values), expected);
}

}  // namespace darkfield::selftest
