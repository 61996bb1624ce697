// An APBS input file, as far as it describes finite-difference calculations. docs/apbs.md lists
// the keywords.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/input_file.hpp"
#include "base/observer.hpp"
#include "field/pb/problem.hpp"

namespace darkfield::apbs {

struct NamedFile {
  std::string name;
  Place place;
};

enum class Energies { none, total, of_atoms };

// An ELEC statement.
struct Calculation {
  Place place;
  std::string name = {};
  std::size_t molecule = 0;  // an index into Deck::molecules
  // Has no ion of concentration 0, and the defaults for what cannot matter without salt.
  PbMedium medium = {};
  Energies energies = Energies::none;
  std::vector<NamedFile> maps = {};  // with their extensions

  // The finest grid. Its centre is that of a molecule, or else a point.
  Size3 size = {};
  Vec3 spacing = {};
  std::optional<std::size_t> centred_on = {};
  Vec3 centre = {};
  Size3 processors = {1, 1, 1};  // of mg-para, each of which has `size` points
};

// A PRINT statement: a sum of the calculations' energies.
struct Print {
  struct Term {
    int sign;
    std::size_t calculation;
  };
  Place place;
  std::vector<Term> terms = {};
};

struct Deck {
  std::vector<NamedFile> molecules;       // PQR files
  std::vector<Calculation> calculations;  // at least one
  std::vector<Print> prints;
};

// By its first word, or by the extension .in unless it is a cfg.
bool is_deck(const Path& path);

// Opens no other file. One Error names everything in the deck that cannot be honoured.
Deck read_deck(LineReader& reader, Observer& observer);

}  // namespace darkfield::apbs
