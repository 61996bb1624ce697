#include "field/solvation/energies.hpp"

#include <algorithm>

#include "base/labels.hpp"
#include "field/coulomb/exact_sum.hpp"
#include "molecule/lists.hpp"

namespace darkfield {
namespace {

// Half of each of the `charged` atoms' energies in the potential of `sources`.
std::vector<double> half_energies(const Atoms& charged, const Atoms& sources, double dielectric,
                                  const Observer& observer) {
  const PairLaw law{.scale = kCoulombVolts * kKilojoulesPerEv / dielectric};
  const std::vector<ExactValue> values = exact_sum(sources, law, charged.positions, observer);
  std::vector<double> halves(values.size());
  for (std::size_t i = 0; i < halves.size(); ++i)
    halves[i] = charged.charges[i] * values[i].potential / 2;
  return halves;
}

}  // namespace

double coulomb_energy(const Atoms& atoms, double dielectric, const Observer& observer) {
  const std::vector<double> halves = half_energies(atoms, atoms, dielectric, observer);
  return std::accumulate(halves.begin(), halves.end(), 0.0);
}

BindingEnergy binding_energy(PoissonBoltzmann& solver, Scheduler& scheduler,
                             const PbProblem& complex, const std::vector<bool>& is_partner,
                             const Observer& observer) {
  const std::array<Indices, 2> members{
      indices_of(is_partner),
      indices_where(is_partner.size(), [&](std::uint32_t i) { return !is_partner[i]; })};
  const std::array parts{subset(complex.atoms, members[0]), subset(complex.atoms, members[1])};
  PbLattice lattice = complex.lattice;
  lattice.covers.include(box_of_spheres(complex.atoms));
  const auto solve = [&](const Atoms& atoms) {
    return solver.solve(
        scheduler, {atoms, complex.medium, lattice,
                    std::min(complex.tolerance, kDifferenceTolerance), complex.max_iterations});
  };
  BindingEnergy binding;
  binding.parts = {solve(parts[0]), solve(parts[1])};
  binding.complex = solve(complex.atoms);

  // If any of the three has needed a finer lattice, all take it.
  const auto spacing = [](const PbSolution& solution) { return solution.grid.spacing[0]; };
  const auto [finest, coarsest] =
      std::minmax({spacing(binding.parts[0]), spacing(binding.parts[1]), spacing(binding.complex)});
  if (finest < coarsest) {
    lattice.spacing = finest;
    lattice.may_refine = false;
    for (int i = 0; i < 2; ++i) {
      if (spacing(binding.parts[i]) > finest) binding.parts[i] = solve(parts[i]);
    }
    binding.complex = solve(complex.atoms);
  }

  binding.solvation_shares = binding.complex.shares;
  binding.coulomb_shares.resize(complex.atoms.size());
  for (int i = 0; i < 2; ++i) {
    const std::vector<double> halves =
        half_energies(parts[i], parts[1 - i], complex.medium.solute_dielectric, observer);
    for (std::size_t k = 0; k < halves.size(); ++k) {
      binding.solvation_shares[members[i][k]] -= binding.parts[i].shares[k];
      binding.coulomb_shares[members[i][k]] = halves[k];
      binding.coulomb += halves[k];
    }
  }
  return binding;
}

}  // namespace darkfield
