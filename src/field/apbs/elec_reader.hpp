// The ELEC statement of a deck.
#pragma once

#include "field/apbs/deck.hpp"
#include "field/apbs/deck_words.hpp"
#include "field/apbs/refusals.hpp"

namespace darkfield::apbs {

// Takes the next keyword of the statement that began at `start`, or "" in place of its `end`.
std::string next_keyword(DeckWords& words, std::string_view statement, const Place& start);

// Reads from after `elec` through `end`. The result is incomplete if it adds to `refusals`.
Calculation read_elec(DeckWords& words, std::size_t molecules, Refusals& refusals,
                      Observer& observer);

}  // namespace darkfield::apbs
