#include "fit/fit_results.hpp"

#include "base/readable.hpp"
#include "base/text.hpp"
#include "fit/io/charge_writers.hpp"
#include "fit/outcome.hpp"
#include "io/molecules/atom_writers.hpp"
#include "picture/line_plot.hpp"

namespace darkfield {
namespace {

void draw_fit(OutputFile& file, FitSystem& system, const FittedCharges& fit) {
  constexpr std::size_t kMostDots = 5000;
  const ReferenceFiles& files = system.plan().reference;
  Comparison dots = compare_potentials(system, fit, kMostDots);
  for (auto* values : {&dots.reference, &dots.fitted}) {
    for (double& value : *values) value *= coulomb_constant(files.unit, files.temperature) / kBohr;
  }
  const auto [low, high] = std::ranges::minmax(dots.reference);
  std::string points = counted(system.points(), "point");
  if (dots.fitted.size() < system.points())
    points = fmt::format("{} of {}", readable_count(dots.fitted.size()), points);
  write_line_plot(file, {fmt::format("{}: relative RMS error {:.4f}",
                                     files.potentials[0].filename().string(), fit.relative_error),
                         fmt::format("reference potential, {}", files.unit.name),
                         fmt::format("fitted potential, {}", files.unit.name),
                         false,
                         {{points, dots.reference, dots.fitted, Series::Style::dots},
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
  add(".mol2", [](auto& file, auto& own, const auto& fit) { write_fitted_mol2(file, own, fit); });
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
  const double length = std::sqrt(distance_squared(dipole, {}));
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
    report.json["molecules"].push_back(
        {{"charges", molecule.exact},
         {"dipole", std::sqrt(distance_squared(molecule.dipole, {}))},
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
