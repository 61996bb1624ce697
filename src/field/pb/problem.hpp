// A molecule in salt water, as the Poisson-Boltzmann solver takes it, and what a solve gives.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/atoms.hpp"
#include "base/units.hpp"

namespace darkfield {

struct SaltIon {
  double charge;         // e
  double concentration;  // mol/l

  bool operator==(const SaltIon&) const = default;
};

inline std::vector<SaltIon> monovalent_salt(double concentration) {
  return {{1, concentration}, {-1, concentration}};
}

struct PbMedium {
  double solute_dielectric = 2;
  double dielectric = 78.54;
  std::vector<SaltIon> salt = monovalent_salt(0.15);  // neutral as a whole
  double ion_radius = 2;                              // Å
  double probe_radius = 1.4;                          // Å
  double temperature = 298.15;                        // K
  bool nonlinear = false;

  double ionic_strength() const {
    double sum = 0;
    for (const SaltIon& ion : salt) sum += ion.concentration * ion.charge * ion.charge / 2;
    return sum;
  }
  double kappa() const { return debye_kappa(ionic_strength(), dielectric, temperature); }
  // kT, in kJ/mol.
  double thermal_energy() const { return kBoltzmannEv * temperature * kKilojoulesPerEv; }

  bool operator==(const PbMedium&) const = default;
};

inline constexpr double kLargestProbe = 10;      // Å, for ions too
inline constexpr double kCoarsestPbSpacing = 2;  // Å

// The solver chooses its own box round the atoms, on the cubic lattice that is given here.
struct PbLattice {
  double spacing = 0.5;  // Å
  Vec3 node{};           // any one of its nodes. A map on the same lattice needs no interpolation.
  // The box also holds this one, so that a complex and its parts can share a grid.
  Box covers{};
  // Whether the spacing may be halved, up to twice, for charges that lie just under the surface.
  bool may_refine = false;
};

struct PbProblem {
  const Atoms& atoms;  // with radii
  PbMedium medium{};
  PbLattice lattice{};
  double tolerance = 1e-5;   // by which the error's energy norm must fall
  int max_iterations = 200;  // of conjugate gradients, in each linear solve
  // For messages: each atom's index in the user's input, if that is not its index here.
  std::span<const std::uint32_t> input_indices = {};
};

// The box round the atoms' spheres.
Box box_of_spheres(const Atoms& atoms);

// Energies are in kJ/mol, against a uniform solute_dielectric without salt.
struct PbSolution {
  double energy = 0;
  std::vector<double> shares;  // of each atom: half its charge times the reaction potential there
  double salt_energy = 0;      // the rest of `energy`, which is 0 for the linear equation
  Grid grid;                   // that it was solved on
  int iterations = 0;          // of conjugate gradients on that grid, over all Newton steps
  int newton_steps = 0;
  bool converged = true;
  bool newton_gave_up = false;  // it is for that reason, and not max_iterations, that it has not
  // If not empty, a warning for the user: shallow charges may make the energy err by over 0.5%.
  std::string doubt;
};

}  // namespace darkfield
