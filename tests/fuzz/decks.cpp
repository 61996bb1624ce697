// APBS's input decks, as far as the plan of their solves.
#include "field/apbs/deck_plan.hpp"
#include "fuzz/target.hpp"

namespace darkfield::fuzz {
namespace {

void check_deck(const apbs::Deck& deck) {
  for (const apbs::Calculation& calculation : deck.calculations) {
    require(
        std::max(calculation.molecule, calculation.centred_on.value_or(0)) < deck.molecules.size(),
        "a calculation's molecules exist");
    require(std::ranges::min(calculation.spacing) > 0, "a grid has a spacing");
  }
  for (const apbs::Print& print : deck.prints) {
    for (const apbs::Print::Term& term : print.terms)
      require(term.calculation < deck.calculations.size(), "a printed calculation exists");
  }
}

void decks(std::string_view bytes) {
  static const std::array kMolecules{as_file("a.pqr", "ATOM 1 NA NA 1 0.0 0.0 0.0 1.0 2.0\n"),
                                     as_file("b.pqr", "ATOM 1 CL CL 1 1.0 1.0 0.0 -1.0 3.0\n")};
  const Path path = as_file("a.in", bytes);
  attempt([&] { apbs::is_deck(path); });
  attempt([&] {
    LineReader reader(path);
    const apbs::Deck deck = apbs::read_deck(reader, quiet);
    check_deck(deck);
    // No other file is to be opened.
    for (const apbs::NamedFile& file : deck.molecules) {
      if (std::ranges::count(kMolecules, Path(file.name)) == 0) return;
    }
    const apbs::DeckPlan plan(path, std::nullopt, quiet);
    for (const apbs::SolveGroup& group : plan.groups) {
      require(group.lattice.spacing > 0 && group.lattice.spacing <= kCoarsestPbSpacing,
              "the solver takes the spacing");
    }
  });
}

const Register deck_targets({{"decks", decks}});

}  // namespace
}  // namespace darkfield::fuzz
