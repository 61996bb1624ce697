// Energies that take more than one Poisson-Boltzmann solve, or none. All are in kJ/mol.
#pragma once

#include <array>
#include <functional>
#include <numbers>
#include <string>
#include <vector>

#include "field/pb/poisson_boltzmann.hpp"

namespace darkfield {

// Over all pairs in a uniform dielectric, summed in float64, in quadratic time.
double coulomb_energy(const Atoms& atoms, double dielectric, const Observer& observer = {});

// The loosest tolerance for energies that are to be subtracted from one another.
inline constexpr double kDifferenceTolerance = 1e-6;

// Calls `solve` for each index; it must solve on `lattice`, and return the spacing that it came to.
// If any has refined it, `lattice` takes the finest spacing and the others are solved again.
// Returns the index that was solved last.
std::size_t solve_on_one_lattice(PbLattice& lattice, std::size_t count,
                                 const std::function<double(std::size_t)>& solve);

// The solves at one spacing. Without a partner, it has only the `complex`.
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
  bool newton_gave_up() const {
    return complex.newton_gave_up || parts[0].newton_gave_up || parts[1].newton_gave_up;
  }
  double spacing() const { return complex.grid.spacing[0]; }
  // That of the first solution that has one.
  std::string doubt() const;
};

// The spacings to extrapolate from, as multiples of the solver's own. A coarser one would be too
// far from the asymptote.
inline constexpr std::array kLevelSpacings{1.0, std::numbers::sqrt2 / 2, 0.5};

struct EnergyRequest {
  PbProblem problem;
  std::vector<bool> is_partner = {};  // for binding. Neither part may be empty.
  // If set, it solves at the finer kLevelSpacings. It may be the first solver.
  PoissonBoltzmann* extrapolator = nullptr;
  // Called while the first solver holds the whole solute's solution at its own spacing.
  std::function<void()> when_solved = [] {};
};

// One level, or one for each of kLevelSpacings. A complex and its parts share a grid.
std::vector<BindingEnergy> solve_energies(PoissonBoltzmann& solver, Scheduler& scheduler,
                                          const EnergyRequest& request, const Observer& observer);

// For planning those solves. The grid is the first level's, and the bytes are the largest's.
PoissonBoltzmann::Estimate estimate_energies(PbProblem problem, bool has_partner,
                                             bool extrapolates);

// What to tell the user after "did not converge".
std::string convergence_advice(bool newton_gave_up, int max_iterations);

struct Extrapolated {
  double value;
  double error;  // at least the value's distance from the finest level
};

// To zero spacing, from the values at kLevelSpacings times `spacing`.
Extrapolated extrapolate_to_zero(const std::array<double, 3>& values, double spacing);

}  // namespace darkfield
