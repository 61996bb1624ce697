// Energies that take more than one Poisson-Boltzmann solve, or none. All are in kJ/mol.
#pragma once

#include <array>
#include <vector>

#include "field/pb/poisson_boltzmann.hpp"

namespace darkfield {

// Over all pairs in a uniform dielectric, summed in float64, in quadratic time.
double coulomb_energy(const Atoms& atoms, double dielectric, const Observer& observer = {});

// The loosest tolerance for energies that are to be subtracted from one another.
inline constexpr double kDifferenceTolerance = 1e-6;

struct BindingEnergy {
  PbSolution complex;
  std::array<PbSolution, 2> parts;  // the partner, and the rest
  double coulomb = 0;               // between the two, in the solute's dielectric
  // Of each atom of the complex: the change in its share of the solvation energy, and half of its
  // Coulomb energy with the other part.
  std::vector<double> solvation_shares, coulomb_shares;

  double solvation() const { return complex.energy - parts[0].energy - parts[1].energy; }
  double total() const { return solvation() + coulomb; }
  bool converged() const { return complex.converged && parts[0].converged && parts[1].converged; }
};

// Solves the complex and its two parts, neither of them empty, on one grid. The solver is left
// with the complex's solution.
BindingEnergy binding_energy(PoissonBoltzmann& solver, Scheduler& scheduler,
                             const PbProblem& complex, const std::vector<bool>& is_partner,
                             const Observer& observer = {});

struct Extrapolated {
  double value;  // by the parabola through all three
  double error;  // its distance from the line through the finer two
};

// To zero spacing, from the values at 2h, h and h/2.
inline Extrapolated extrapolate_to_zero(double coarse, double middle, double fine) {
  const double value = coarse / 3 - 2 * middle + 8 * fine / 3;
  return {value, std::abs(value - (2 * fine - middle))};
}

}  // namespace darkfield
