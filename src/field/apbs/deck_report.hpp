// The energies that a deck's run found, and its summary.
#pragma once

#include "field/apbs/deck_plan.hpp"
#include "job/report.hpp"

namespace darkfield::apbs {

// Of one calculation.
struct Outcome {
  PbSolution solution;  // has shares only for calcenergy comps, and no grid if nothing was solved
  double coulomb = 0;   // kJ/mol, in pdie; 0 unless the energy is needed

  double total() const { return solution.energy + coulomb; }
};

// Empty for a calculation that gives nothing.
using Outcomes = std::vector<std::optional<Outcome>>;

void describe_deck(const DeckPlan& plan, Report& report);
void report_deck(const DeckPlan& plan, const Outcomes& outcomes, Report& report);

}  // namespace darkfield::apbs
