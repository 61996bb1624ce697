#include "field/apbs/deck.hpp"

#include "base/limits.hpp"
#include "base/readable.hpp"
#include "field/apbs/elec_reader.hpp"

namespace darkfield::apbs {
namespace {

constexpr std::string_view kStatements = "read elec apolar print quit";

class DeckReader {
 public:
  DeckReader(LineReader& reader, Observer& observer) : words_(reader), observer_(observer) {}

  Deck read() {
    try {
      while (!words_.at_end() && words_.peek() != "quit") read_statement();
    } catch (const Error&) {
      // What is unsupported may well be the cause, and mending the rest would not help.
      refusals_.raise();
      throw;
    }
    refusals_.raise();
    if (deck_.calculations.empty()) words_.place().fail("the deck has no elec statement");
    return std::move(deck_);
  }

 private:
  void read_statement() {
    const std::string statement = words_.keyword("a statement");
    const Place start = words_.place();
    if (statement == "read") {
      for (std::string key; !(key = next_keyword(words_, statement, start)).empty();)
        read_input(key);
    } else if (statement == "elec") {
      deck_.calculations.push_back(read_elec(words_, deck_.molecules.size(), refusals_, observer_));
    } else if (statement == "print") {
      read_print(start);
    } else if (statement == "apolar") {
      refusals_.add(start, statement, "only the polar energy is computed");
      skip(statement, start);
    } else {
      words_.refuse_unknown(statement, "an APBS deck", kStatements);
    }
    check_count(deck_.calculations.size() + deck_.prints.size(), "elec and print statements");
  }

  void check_count(std::size_t count, std::string_view what) const {
    if (count > limits::kLayers)
      words_.place().fail("a deck may have {} {}", readable_count(limits::kLayers), what);
  }

  void skip(std::string_view statement, const Place& start) {
    while (!next_keyword(words_, statement, start).empty()) continue;
  }

  void read_input(const std::string& key) {
    constexpr std::string_view kInputs = "mol parm diel kappa charge pot mesh";
    if (!is_among(key, kInputs)) words_.refuse_unknown(key, "read", kInputs);
    const Place place = words_.place();
    const std::string format = key == "mol" ? words_.choice("the format of mol", "pqr pdb xml")
                                            : words_.keyword("the format of " + key);
    std::string name;
    for (int i = 0; i < (key == "diel" ? 3 : 1); ++i) name = words_.word("the name of a file");
    if (key == "mol") deck_.molecules.push_back({name, place});
    check_count(deck_.molecules.size(), "molecules");
    if (key == "mol" && format == "pqr") return;
    refusals_.add(place, "read " + key + (key == "mol" ? " " + format : ""),
                  is_among(key, "mol parm")
                      ? "charges and radii come from a PQR file, which pdb2pqr makes"
                      : "only PQR files are read");
  }

  void read_print(const Place& start) {
    const std::string written = words_.word("what to print"), what = lower(written);
    if (is_among(what, "force elecforce apolenergy apolforce")) {
      refusals_.add(start, "print " + written, "only elecEnergy can be printed");
      return skip("print", start);
    }
    if (!is_among(what, "elecenergy energy")) words_.refuse_unknown(what, "print", "elecenergy");
    Print& print = deck_.prints.emplace_back(Print{start});
    for (std::string sign = "+"; !sign.empty(); sign = next_keyword(words_, "print", start)) {
      if (sign != "+" && sign != "-") {
        words_.place().fail("expected +, - or end, with blanks round it, not {}", quote(sign));
      }
      print.terms.push_back({sign == "+" ? 1 : -1, read_calculation()});
    }
  }

  // An earlier one, by its number or its name.
  std::size_t read_calculation() {
    const std::string word = words_.word("a calculation's name or number"), key = lower(word);
    const std::vector<Calculation>& all = deck_.calculations;
    if (const auto number = parse_integer(word);
        number && *number > 0 && *number <= std::ssize(all))
      return *number - 1;
    std::vector<std::string> names;
    names.reserve(all.size());
    for (const Calculation& calculation : all) names.push_back(lower(calculation.name));
    const auto namesakes = std::ranges::count(names, key);
    if (namesakes > 1) words_.place().fail("several calculations are named {}", quote(word));
    if (namesakes == 0) {
      words_.place().fail("no earlier calculation has the name or number {}{}", quote(word),
                          suggestion(key, names));
    }
    return std::ranges::find(names, key) - names.begin();
  }

  DeckWords words_;
  Observer& observer_;
  Refusals refusals_;
  Deck deck_;
};

}  // namespace

bool is_deck(const Path& path) {
  // A pipe could not be read again.
  std::error_code ignored;
  const std::string extension = format_extension(path);
  if (extension == ".cfg" || !std::filesystem::is_regular_file(path, ignored)) return false;
  LineReader reader(path);
  std::vector<std::string_view> words;
  for (std::string_view line; reader.next(line);) {
    split_words(line, words);
    if (words.empty() || words[0].find_first_of("#%;") == 0) continue;
    return extension == ".in" ? words[0][0] != '[' : is_among(lower(words[0]), kStatements);
  }
  return extension == ".in";
}

Deck read_deck(LineReader& reader, Observer& observer) {
  return DeckReader(reader, observer).read();
}

}  // namespace darkfield::apbs
