#include "fit/fit_results.hpp"

#include <cmath>

#include "base/elements.hpp"
#include "base/readable.hpp"
#include "base/text.hpp"
#include "fit/io/charge_writers.hpp"
#include "io/molecules/atom_writers.hpp"
#include "picture/line_plot.hpp"

namespace darkfield {
namespace {

struct FittedMolecule {
  Atoms atoms;  // at the first conformer, with rounded charges
  std::vector<std::uint8_t> elements;
  std::vector<double> exact = {};  // the charges before rounding
  Vec3 dipole = {};                // in Debye, about the centre of mass
};

Vec3 dipole_of(const Atoms& atoms, const std::vector<double>& charges) {
  constexpr double kDebye = 4.80320471;  // in one e Å
  Vec3 moment{}, mass_moment{};
  double total = 0, mass = 0;
  for (std::size_t i = 0; i < charges.size(); ++i) {
    // Sites have no mass, but if no element is known they all count alike.
    const std::uint8_t element = atoms.labels[i].atomic_number;
    const double weight = element == 0 ? 1e-12 : atomic_mass(element);
    moment = moved(moment, atoms.positions[i], charges[i]);
    mass_moment = moved(mass_moment, atoms.positions[i], weight);
    total += charges[i];
    mass += weight;
  }
  for (int a = 0; a < 3; ++a) moment[a] = kDebye * (moment[a] - total * mass_moment[a] / mass);
  return moment;
}

// Zeroes each component that four decimals would show as -0.0000.
Vec3 without_negative_zeros(Vec3 vector) {
  for (double& part : vector) {
    if (std::abs(part) < 5e-5) part = 0;
  }
  return vector;
}

// Species that come out with the same elements and charges are merged into one molecule.
std::vector<FittedMolecule> fitted_molecules(const FitSystem& system, const FittedCharges& fit) {
  std::vector<AtomGroup> wholes;
  for (const Species& species : system.species()) wholes.push_back(species.charges());
  const std::vector<double> rounded = round_charges(fit.charges, kChargeDecimals, fit.sums, wholes);

  std::vector<FittedMolecule> molecules;
  for (const Species& species : system.species()) {
    FittedMolecule next{system.atoms(species), species.elements};
    if (!fit.positions.empty()) next.atoms.positions = fit.positions;
    for (const std::size_t i : species.charges()) {
      next.atoms.charges[i - species.first] = rounded[i] + 0.0;
      next.exact.push_back(fit.charges[i]);
    }
    next.dipole = dipole_of(next.atoms, next.exact);
    const auto is_same = [&](const FittedMolecule& other) {
      return other.elements == species.elements &&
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

// A molecule that came from a MOL2 file is written as that file with new charges.
void write_fitted_mol2(OutputFile& file, FitSystem& system, const FittedCharges& fit) {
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
                         sybyl_topology(find_bonds(molecule.elements, atoms.positions))));
  }
}

// The fitted against the reference potential at a sample of the points, which it reads again.
void draw_fit(OutputFile& file, FitSystem& system, const FittedCharges& fit) {
  constexpr std::size_t kMostDots = 5000;
  const std::size_t stride = ceil_div(system.points(), kMostDots);
  const PairLaw& law = system.plan().law;
  const ReferenceFiles& files = system.plan().reference;
  const double to_unit = coulomb_constant(files.unit, files.temperature) / kBohr;
  std::vector<double> reference, fitted;
  Observer warned_already;
  std::size_t next = 0;
  system.read(warned_already, [&](Conformer& conformer, const Species& species, double /*weight*/) {
    const std::vector<Vec3>& sites = fit.positions.empty() ? conformer.sites : fit.positions;
    for (; next < conformer.points.size(); next += stride) {
      double sum = 0;
      for (std::size_t i = 0; i < sites.size(); ++i)
        sum += fit.charges[species.first + i] *
               law(distance_squared(sites[i], conformer.points[next]));
      reference.push_back(conformer.values[next] * to_unit);
      fitted.push_back(sum * to_unit);
    }
    next -= conformer.points.size();
  });
  const auto [low, high] = std::ranges::minmax(reference);
  std::string points = counted(system.points(), "point");
  if (fitted.size() < system.points())
    points = fmt::format("{} of {}", readable_count(fitted.size()), points);
  write_line_plot(file, {fmt::format("{}: relative RMS error {:.4f}",
                                     files.potentials[0].filename().string(), fit.relative_error),
                         fmt::format("reference potential, {}", files.unit.name),
                         fmt::format("fitted potential, {}", files.unit.name),
                         false,
                         {{points, reference, fitted, Series::Style::dots},
                          {"a perfect fit", {low, high}, {low, high}, Series::Style::dashes}}});
}

std::string charge_table(const Atoms& atoms) {
  std::string text = "# atom name        charge\n";
  for (std::size_t i = 0; i < atoms.size(); ++i) {
    text += fmt::format("{:6} {:<8}{:10.{}f}\n", i + 1, printable(atoms.labels[i].name.view()),
                        atoms.charges[i], kChargeDecimals);
  }
  return text;
}

}  // namespace

void add_fit_formats(Results& results, FitSystem& system, bool has_log,
                     const std::function<const FittedCharges&()>& fitted) {
  const auto add = [&](std::string_view extension,
                       void (*write)(OutputFile&, FitSystem&, const FittedCharges&)) {
    results.add({extension, [&system, has_log, fitted, write](const Output& output) -> Writer {
                   if (has_log && format_extension(output.path.stem()) == ".log") return {};
                   return [&system, fitted, write](OutputFile& file, Scheduler&) {
                     write(file, system, fitted());
                   };
                 }});
  };
  add(".mol2", write_fitted_mol2);
  add(".pqr", [](auto& file, auto& own, const auto& fit) {
    write_pqr(file, joined_atoms(fitted_molecules(own, fit)));
  });
  add(".csv", [](auto& file, auto& own, const auto& fit) {
    file.write(charges_csv(joined_atoms(fitted_molecules(own, fit))));
  });
  add(".png", draw_fit);
}

void describe_fit(const FitSystem& system, Report& report) {
  report.json["atoms"] = system.charges();
  report.json["frames"] = system.conformers();
  report.json["points"] = system.points();
  std::string data = fmt::format("{} of {}", counted(system.points(), "point"),
                                 counted(system.conformers(), "conformer"));
  if (system.repeats() > 0)
    data += fmt::format(", leaving out {}", counted(system.repeats(), "repeat"));
  report.lines.push_back({"atoms", readable_count(system.charges())});
  report.lines.push_back({"reference", data});
}

void report_fit(const FitSystem& system, const FittedCharges& fit, Report& report) {
  const std::vector<FittedMolecule> molecules = fitted_molecules(system, fit);
  const Atoms atoms = joined_atoms(molecules);
  const double total = std::round(atoms.total_charge() * 1e9) / 1e9 + 0.0;
  const Vec3& dipole = molecules[0].dipole;
  const double length = length_of(dipole);
  std::vector<double> charges;
  for (const FittedMolecule& molecule : molecules)
    std::ranges::copy(molecule.exact, std::back_inserter(charges));
  report.json["atoms"] = atoms.size();
  report.json["total_charge"] = total;
  report.json["charges"] = charges;
  if (!fit.positions.empty()) report.json["positions"] = fit.positions;
  report.json["rrms"] = fit.relative_error;
  report.json["dipole"] = length;
  report.json["dipole_vector"] = dipole;
  for (std::size_t i = 0; molecules.size() > 1 && i < molecules.size(); ++i) {
    const FittedMolecule& molecule = molecules[i];
    report.json["molecules"].push_back({{"charges", molecule.exact},
                                        {"dipole", length_of(molecule.dipole)},
                                        {"dipole_vector", molecule.dipole}});
  }
  report.json["stages"] = fit.stages;

  const Vec3 shown = without_negative_zeros(dipole);
  report.table = [atoms] { return charge_table(atoms); };
  report.lines.push_back(
      {"charge",
       fmt::format("{:+.6f} e{}", total, fit.total_inferred ? ", as the potential shows" : "")});
  report.lines.push_back({"stages", std::to_string(fit.stages)});
  report.lines.push_back({"rrms", fmt::format("{:.6f}", fit.relative_error), true});
  report.lines.push_back(
      {"dipole",
       fmt::format("{:.4f} D ({:.4f}, {:.4f}, {:.4f}){}", length, shown[0], shown[1], shown[2],
                   system.conformers() > 1 ? ", of the first conformer" : ""),
       true});
}

}  // namespace darkfield
