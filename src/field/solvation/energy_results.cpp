#include "field/solvation/energy_results.hpp"

#include <cmath>

#include "base/readable.hpp"
#include "field/maps/grids.hpp"
#include "io/text/table_row.hpp"

namespace darkfield {
namespace {

// In the order of EnergyResults::Term.
std::array<double, 4> terms_of(double solvation, double binding_solvation, double coulomb) {
  return {solvation, binding_solvation, coulomb, binding_solvation + coulomb};
}

std::array<double, 4> terms_of(const BindingEnergy& level) {
  return terms_of(level.complex.energy, level.solvation(), level.coulomb);
}

}  // namespace

EnergyResults::EnergyResults(const StageSetup& setup, const AtomsValue& source,
                             const PbOptions& options, const TimeSeries::Names& probes)
    : source_(source),
      options_(options),
      series_(
          setup, source,
          [this, probes] {
            std::vector<std::string> names = series_names();
            for (std::string& name : probes()) names.push_back(std::move(name));
            return names;
          },
          source.frames > 1) {
  sums_.values.resize(std::size_t{kSums} * kTerms);
  setup.accumulators.insert(
      setup.accumulators.end(),
      {&sums_, &shares_, &unconverged_, &newton_gave_up_, &iterations_, &newton_steps_, &spacing_});
  const auto open = [this](const Output& output) -> Writer {
    if (output.each_frame) return nullptr;
    rows_ = residue_rows(source_, output);
    if (options_.medium.nonlinear) rows_->names.emplace_back("salt,,");
    return [this](OutputFile& file, Scheduler& /*scheduler*/) { write_shares(file); };
  };
  setup.results.add({.extensions = ".csv", .open = open, .table = "residues:"});
  if (source.frames == 1) setup.results.add({.extensions = ".csv", .open = open});
}

std::vector<std::string> EnergyResults::term_names() const {
  std::vector<std::string> names{"solvation_energy (kJ/mol)", "binding_solvation (kJ/mol)",
                                 "binding_coulomb (kJ/mol)", "binding_total (kJ/mol)"};
  names.resize(terms());
  return names;
}

std::vector<std::string> EnergyResults::series_names() const {
  std::vector<std::string> names = term_names();
  if (!options_.extrapolate) return names;
  for (const std::string& name : term_names()) names.push_back("extrapolated_" + name);
  return names;
}

void EnergyResults::prepare() {
  series_.prepare();
  if (rows_) shares_.values.resize(rows_->names.size() * terms());
}

void EnergyResults::add(std::size_t frame, const Solute& solute, std::span<const Level> levels,
                        std::span<const float> probes) {
  std::array<std::array<double, kTerms>, kSums> values{};
  for (std::size_t i = 0; i < levels.size(); ++i) values.at(i) = terms_of(levels[i]);
  for (std::size_t term = 0; term < kTerms; ++term) {
    values[kSquares][term] = values[kAtSpacing][term] * values[kAtSpacing][term];
    for (std::size_t sum = 0; sum < kSums; ++sum)
      sums_.values[sum * kTerms + term] += values[sum][term];
  }
  const PbSolution& solution = levels[0].complex;
  unconverged_.value += std::ranges::all_of(levels, &Level::converged) ? 0 : 1;
  newton_gave_up_.value += std::ranges::any_of(levels, &Level::newton_gave_up) ? 1 : 0;
  iterations_.add(solution.iterations);
  newton_steps_.add(solution.newton_steps);
  spacing_.add(levels[0].spacing());
  grid_ = solution.grid;
  if (rows_) add_shares(solute, levels[0]);
  if (!series_.is_wanted()) return;
  std::vector<double> row(values[kAtSpacing].begin(), values[kAtSpacing].begin() + terms());
  for (std::size_t term = 0; options_.extrapolate && term < terms(); ++term) {
    row.push_back(
        extrapolate_to_zero({values[kAtSpacing][term], values[kFiner][term], values[kFinest][term]},
                            levels[0].spacing())
            .value);
  }
  row.insert(row.end(), probes.begin(), probes.end());
  series_.add(frame, row);
}

void EnergyResults::add_shares(const Solute& solute, const Level& level) {
  const ResidueRows& rows = rows_.value();
  const auto add_to = [&](std::size_t row, const std::array<double, kTerms>& values) {
    for (std::size_t term = 0; term < terms(); ++term)
      shares_.values[row * terms() + term] += values[term];
  };
  for (std::size_t atom = 0; atom < level.complex.shares.size(); ++atom) {
    add_to(rows.of_atom[solute.in_source(atom)],
           terms_of(level.complex.shares[atom], has_binding() ? level.solvation_shares[atom] : 0,
                    has_binding() ? level.coulomb_shares[atom] : 0));
  }
  if (!options_.medium.nonlinear) return;
  const double salt = level.complex.salt_energy;
  add_to(rows.names.size() - 1,
         terms_of(salt, salt - level.parts[0].salt_energy - level.parts[1].salt_energy, 0));
}

void EnergyResults::write_shares(OutputFile& file) const {
  file.write(csv_line(std::string(ResidueRows::kHeader), term_names()));
  const std::vector<std::string>& names = rows_.value().names;
  std::vector<double> means(terms());
  for (std::size_t row = 0; row < names.size(); ++row) {
    for (std::size_t term = 0; term < terms(); ++term)
      means[term] = shares_.values[row * terms() + term] / static_cast<double>(source_.frames);
    file.write(csv_line(names[row], means));
  }
}

double EnergyResults::mean(int sum, int term) const {
  return sums_.values[sum * kTerms + term] / static_cast<double>(source_.frames);
}

double EnergyResults::deviation(Term term) const {
  return std::sqrt(std::max(mean(kSquares, term) - std::pow(mean(kAtSpacing, term), 2), 0.0));
}

std::array<double, 3> EnergyResults::mean_levels(Term term) const {
  return {mean(kAtSpacing, term), mean(kFiner, term), mean(kFinest, term)};
}

Extrapolated EnergyResults::at_zero(Term term) const {
  return extrapolate_to_zero(mean_levels(term), spacing_.value);
}

void EnergyResults::report(Report& report) const {
  report_solver(report);
  const bool has_frames = source_.frames > 1;
  const auto spread = [&](Term term) {
    return has_frames ? fmt::format(", the mean of {}, with a standard deviation of {:.2f}",
                                    counted(source_.frames, "frame"), deviation(term))
                      : "";
  };
  const double energy = mean(kAtSpacing, kSolvation);
  report.json["energy_units"] = "kJ/mol";
  report.json["solvation_energy"] = energy;
  if (has_frames) report.json["solvation_energy_std"] = deviation(kSolvation);
  report.lines.push_back(
      {"solvation", fmt::format("{:.3f} kJ/mol{}", energy, spread(kSolvation)), true});
  if (has_binding()) {
    const double solvation = mean(kAtSpacing, kBindingSolvation),
                 coulomb = mean(kAtSpacing, kBindingCoulomb), total = solvation + coulomb;
    report.json["binding"] = {{"solvation", solvation}, {"coulomb", coulomb}, {"total", total}};
    if (has_frames) report.json["binding"]["total_std"] = deviation(kBindingTotal);
    report.lines.push_back({"binding",
                            fmt::format("{:.3f} kJ/mol (solvation {:.3f}, Coulomb {:.3f}){}", total,
                                        solvation, coulomb, spread(kBindingTotal)),
                            true});
  }
  if (options_.extrapolate) report_extrapolation(report);
}

void EnergyResults::report_solver(Report& report) const {
  const bool has_frames = source_.frames > 1;
  const double spacing = spacing_.value;
  const auto iterations = static_cast<std::size_t>(iterations_.value),
             steps = static_cast<std::size_t>(newton_steps_.value),
             unconverged = static_cast<std::size_t>(unconverged_.value);
  report.json["solver_spacing"] = spacing;
  if (!has_frames) report.json["solver_grid"] = grid_json(grid_, false);
  report.json["iterations"] = iterations;
  if (options_.medium.nonlinear) report.json["newton_steps"] = steps;
  report.json["converged"] = unconverged == 0;
  report.needs_convergence = true;
  report.lines.push_back(
      {"solver", fmt::format("{}{:g} Å apart, {}{}{}",
                             has_frames ? "nodes " : readable_size(grid_.size) + " nodes, ",
                             spacing, has_frames ? "up to " : "", counted(iterations, "iteration"),
                             steps > 0 ? " in " + counted(steps, "Newton step") : "")});
  if (unconverged == 0) return;
  report.unconverged = fmt::format(
      "the Poisson-Boltzmann solve did not converge{}, so its results are not to be trusted; {}",
      has_frames ? " in " + counted(unconverged, "frame") : "",
      convergence_advice(newton_gave_up_.value > 0, options_.max_iterations));
}

void EnergyResults::report_extrapolation(Report& report) const {
  const auto add_line = [&](std::string_view what, const Extrapolated& limit) {
    report.lines.push_back({"limit",
                            fmt::format("{} {:.3f} ± {:.3f} kJ/mol, extrapolated to zero spacing",
                                        what, limit.value, limit.error),
                            true});
  };
  const double spacing = spacing_.value;
  const Extrapolated solvation = at_zero(kSolvation), total = at_zero(kBindingTotal);
  Json json{{"solvation_energy", solvation.value},
            {"error", solvation.error},
            {"spacings", {spacing, kLevelSpacings[1] * spacing, kLevelSpacings[2] * spacing}},
            {"energies", mean_levels(kSolvation)}};
  add_line("solvation", solvation);
  if (has_binding()) {
    json["binding"] = {{"solvation", at_zero(kBindingSolvation).value},
                       {"total", total.value},
                       {"error", total.error},
                       {"totals", mean_levels(kBindingTotal)}};
    add_line("binding", total);
  }
  report.json["extrapolated"] = std::move(json);
}

}  // namespace darkfield
