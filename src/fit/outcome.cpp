#include "fit/outcome.hpp"

#include "base/elements.hpp"
#include "fit/rounding.hpp"
#include "fit/sybyl.hpp"

namespace darkfield {
namespace {

Vec3 dipole_of(const Atoms& atoms, const std::vector<double>& charges) {
  constexpr double kDebye = 4.80320471;  // in one e Å
  Vec3 moment{}, mass_moment{};
  double total = 0, mass = 0;
  for (std::size_t i = 0; i < charges.size(); ++i) {
    // Sites have no mass, but if no element is known they all count alike.
    const std::uint8_t element = atoms.labels[i].atomic_number;
    const double weight = element == 0 ? 1e-12 : atomic_mass(element);
    for (int a = 0; a < 3; ++a) {
      moment[a] += charges[i] * atoms.positions[i][a];
      mass_moment[a] += weight * atoms.positions[i][a];
    }
    total += charges[i];
    mass += weight;
  }
  for (int a = 0; a < 3; ++a) moment[a] = kDebye * (moment[a] - total * mass_moment[a] / mass);
  return moment;
}

std::vector<std::uint8_t> elements_of(const Atoms& atoms) {
  std::vector<std::uint8_t> elements(atoms.size());
  std::ranges::transform(atoms.labels, elements.begin(), &AtomLabel::atomic_number);
  return elements;
}

}  // namespace

Vec3 without_negative_zeros(Vec3 vector) {
  for (double& part : vector) {
    if (std::abs(part) < 5e-5) part = 0;
  }
  return vector;
}

std::vector<FittedMolecule> fitted_molecules(const FitSystem& system, const FittedCharges& fit) {
  std::vector<AtomGroup> wholes;
  for (const Species& species : system.species()) wholes.push_back(species.charges());
  const std::vector<double> rounded = round_charges(fit.charges, kChargeDecimals, fit.sums, wholes);

  std::vector<FittedMolecule> molecules;
  for (const Species& species : system.species()) {
    FittedMolecule next{system.atoms(species), {}, {}};
    if (!fit.positions.empty()) next.atoms.positions = fit.positions;
    for (const std::size_t i : species.charges()) {
      next.atoms.charges[i - species.first] = rounded[i] + 0.0;
      next.exact.push_back(fit.charges[i]);
    }
    next.dipole = dipole_of(next.atoms, next.exact);
    const auto is_same = [&](const FittedMolecule& other) {
      return elements_of(other.atoms) == species.elements &&
             std::ranges::equal(other.exact, next.exact,
                                [](double a, double b) { return std::abs(a - b) < 1e-8; });
    };
    if (std::ranges::none_of(molecules, is_same)) molecules.push_back(std::move(next));
  }
  return molecules;
}

Atoms joined_atoms(const std::vector<FittedMolecule>& molecules) {
  Atoms all = molecules[0].atoms;
  for (const FittedMolecule& molecule : std::span(molecules).subspan(1)) {
    std::ranges::copy(molecule.atoms.positions, std::back_inserter(all.positions));
    std::ranges::copy(molecule.atoms.charges, std::back_inserter(all.charges));
    std::ranges::copy(molecule.atoms.labels, std::back_inserter(all.labels));
    all.radii.clear();
  }
  return all;
}

void write_fitted_mol2(OutputFile& file, const FitSystem& system, const FittedCharges& fit) {
  std::vector<FittedMolecule> molecules = fitted_molecules(system, fit);
  for (FittedMolecule& molecule : molecules) {
    for (Vec3& position : molecule.atoms.positions) position = without_negative_zeros(position);
  }
  if (molecules.size() == 1 && format_extension(system.molecule_file()) == ".mol2") {
    const Atoms& atoms = molecules[0].atoms;
    LineReader reader(system.molecule_file());
    return file.write(recharged_mol2(reader, atoms.charges,
                                     fit.positions.empty() ? fit.positions : atoms.positions));
  }
  for (const FittedMolecule& molecule : molecules) {
    const Atoms& atoms = molecule.atoms;
    file.write(mol2_text(atoms.labels[0].residue_name.view(), atoms,
                         sybyl_topology(find_bonds(elements_of(atoms), atoms.positions))));
  }
}

Comparison compare_potentials(FitSystem& system, const FittedCharges& fit, std::size_t most) {
  const std::size_t stride = ceil_div(system.points(), most);
  const PairLaw& law = system.plan().law;
  Comparison compared;
  Observer warned_already;
  std::size_t next = 0;
  system.read(warned_already, [&](Conformer& conformer, const Species& species, double /*weight*/) {
    const std::vector<Vec3>& sites = fit.positions.empty() ? conformer.sites : fit.positions;
    for (; next < conformer.points.size(); next += stride) {
      double sum = 0;
      for (std::size_t i = 0; i < sites.size(); ++i)
        sum += fit.charges[species.first + i] *
               law(distance_squared(sites[i], conformer.points[next]));
      compared.reference.push_back(conformer.values[next]);
      compared.fitted.push_back(sum);
    }
    next -= conformer.points.size();
  });
  return compared;
}

}  // namespace darkfield
