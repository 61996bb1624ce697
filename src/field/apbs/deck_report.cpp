#include "field/apbs/deck_report.hpp"

#include "base/readable.hpp"
#include "base/text.hpp"
#include "field/maps/grids.hpp"

namespace darkfield::apbs {
namespace {

// "2 (reference)"
std::string number_and_name(const Deck& deck, std::size_t calculation) {
  const std::string& name = deck.calculations[calculation].name;
  return std::to_string(calculation + 1) + (name.empty() ? "" : " (" + name + ")");
}

// The text is laid out as APBS's, for the scripts that read that.
void report_prints(const Deck& deck, const Outcomes& outcomes, Report& report) {
  Json values = Json::array();
  std::string text;
  for (const Print& print : deck.prints) {
    double sum = 0;
    text += "print energy ";
    for (const Print::Term& term : print.terms) {
      sum += term.sign * outcomes[term.calculation].value().total();
      if (&term != print.terms.data()) text += term.sign > 0 ? "+ " : "- ";
      text += number_and_name(deck, term.calculation) + " ";
    }
    text += fmt::format(
        "end\n  Local net energy (PE 0) = {0:.12E} kJ/mol\n"
        "  Global net ELEC energy = {0:.12E} kJ/mol\n",
        sum);
    values.push_back(sum);
  }
  report.json["prints"] = values;
  if (!text.empty()) report.table = [text] { return text; };
}

void report_calculation(const DeckPlan& plan, std::size_t i, const Outcome& outcome,
                        Report& report) {
  const PbSolution& solution = outcome.solution;
  Json& json = report.json["calculations"][i];
  json["solvation_energy"] = solution.energy;
  std::string text =
      fmt::format("{}: solvation {:.7g}", number_and_name(plan.deck, i), solution.energy);
  if (plan.needs_energy[i]) {
    json["coulomb_energy"] = outcome.coulomb;
    json["total_energy"] = outcome.total();
    text += fmt::format(", Coulomb {:.7g}, total {:.7g}", outcome.coulomb, outcome.total());
  }
  text += " kJ/mol";
  if (solution.grid.count() > 0) {
    json["spacing"] = solution.grid.spacing[0];
    text += fmt::format(", solved at {:.3g} Å", solution.grid.spacing[0]);
  }
  json["iterations"] = solution.iterations;
  json["converged"] = solution.converged;
  report.lines.push_back({"elec", text, plan.needs_energy[i] && plan.deck.prints.empty()});
  if (plan.deck.calculations[i].energies != Energies::of_atoms) return;
  json["solvation_shares"] = solution.shares;
  for (std::size_t atom = 0; atom < solution.shares.size() && !report.shows_json; ++atom) {
    report.lines.push_back(
        {"", fmt::format("atom {}: solvation {:.7g} kJ/mol", atom + 1, solution.shares[atom])});
  }
}

}  // namespace

void describe_deck(const DeckPlan& plan, Report& report) {
  for (std::size_t i = 0; i < plan.molecules.size(); ++i) {
    const Atoms& atoms = plan.molecules[i];
    report.json["molecules"].push_back({{"file", plan.files[i].string()},
                                        {"atoms", atoms.size()},
                                        {"total_charge", atoms.total_charge()}});
    report.lines.push_back({fmt::format("mol {}", i + 1),
                            fmt::format("{}: {}, charge {:+.3f} e", plan.files[i].string(),
                                        counted(atoms.size(), "atom"), atoms.total_charge())});
  }
  for (std::size_t i = 0; i < plan.grids.size(); ++i) {
    const Calculation& calculation = plan.deck.calculations[i];
    Json maps = Json::array();
    for (const NamedFile& map : calculation.maps) {
      maps.push_back(map.name);
      report.lines.push_back({"map", map.name + ": " + grid_text(plan.grids[i])});
      report.json["grid"] = grid_json(plan.grids[i], false);
      report.json["units"] = kPotentialUnits[0].name;
    }
    report.json["calculations"].push_back({{"name", calculation.name},
                                           {"mol", calculation.molecule + 1},
                                           {"grid", grid_json(plan.grids[i], false)},
                                           {"maps", maps}});
  }
  std::size_t solves = 0;
  for (const SolveGroup& group : plan.groups)
    solves += std::ranges::count_if(group.solves, &Solve::needs_solver);
  report.json["solves"] = solves;
  report.lines.push_back(
      {"deck", counted(plan.grids.size(), "calculation") + " in " + counted(solves, "solve")});
}

void report_deck(const DeckPlan& plan, const Outcomes& outcomes, Report& report) {
  std::vector<std::string> unconverged;
  for (std::size_t i = 0; i < outcomes.size(); ++i) {
    const std::optional<Outcome>& outcome = outcomes[i];
    if (!outcome) continue;
    report_calculation(plan, i, *outcome, report);
    if (outcomes.size() == 1) report.json["solvation_energy"] = outcome->solution.energy;
    if (!outcome->solution.converged) unconverged.push_back(number_and_name(plan.deck, i));
  }
  report_prints(plan.deck, outcomes, report);
  int iterations = 0;
  for (const SolveGroup& group : plan.groups) {
    for (const Solve& solve : group.solves)
      iterations += outcomes[solve.calculations[0]].value().solution.iterations;
  }
  report.json["iterations"] = iterations;
  report.json["converged"] = unconverged.empty();
  report.needs_convergence = true;
  if (!unconverged.empty())
    report.unconverged = "the solver did not converge in calculation " + join(unconverged, ", ");
}

}  // namespace darkfield::apbs
