// A finished fit, in the forms that are printed and written.
#pragma once

#include "base/output_file.hpp"
#include "fit/solver/staged_fit.hpp"

namespace darkfield {

struct FittedMolecule {
  Atoms atoms;                // at the first conformer, with rounded charges
  std::vector<double> exact;  // the charges before rounding
  Vec3 dipole;                // in Debye, about the centre of mass
};

// With 0 for each part that four decimals would show as -0.0000.
Vec3 without_negative_zeros(Vec3 vector);

// Species that have come out with the same charges are one molecule.
std::vector<FittedMolecule> fitted_molecules(const FitSystem& system, const FittedCharges& fit);

// All of their atoms, in order.
Atoms joined_atoms(const std::vector<FittedMolecule>& molecules);

// Where the molecule came from a MOL2 file, that file with new charges.
void write_fitted_mol2(OutputFile& file, const FitSystem& system, const FittedCharges& fit);

// The fitted against the reference potential at a sample of the points, which it reads again.
struct Comparison {
  std::vector<double> reference;
  std::vector<double> fitted;
};
Comparison compare_potentials(FitSystem& system, const FittedCharges& fit, std::size_t most);

}  // namespace darkfield
