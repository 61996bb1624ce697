#include "io/text/table_header.hpp"

#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include "base/text.hpp"
#include "base/units.hpp"

namespace darkfield {
namespace {

// Each meaning, with the blank-separated words that spell it.
template <class Meaning, std::size_t kCount>
using Spellings = std::array<std::pair<Meaning, std::string_view>, kCount>;

constexpr Spellings<Heading, 9> kColumnNames{
    {{Heading::x, "x rx"},
     {Heading::y, "y ry"},
     {Heading::z, "z rz"},
     {Heading::charge, "q charge charges"},
     {Heading::potential, "v esp mep phi potential potentials value values"},
     {Heading::element, "element symbol species"},
     {Heading::file, "file files filename path image"},
     {Heading::target, "label class"},
     {Heading::frame, "frame model pose conformer timestep step"}}};
constexpr Spellings<double, 6> kLengthNames{
    {{1, "Å å Å ang angs angstrom angstroms angstroem ångström Ångström"},
     {kBohr, "bohr bohrs a0 a₀"},
     {10, "nm nanometer nanometers nanometre nanometres"},
     {0.01, "pm picometer picometers picometre picometres"},
     {1e4, "um µm μm micron microns"},
     {1e10, "metre metres meter meters"}}};
constexpr std::string_view kAtomicUnits = "au a.u";
constexpr std::string_view kChargeUnits =
    "c coulomb coulombs amber e*18.2223 mc uc µc μc nc pc fc statc esu";
constexpr Spellings<std::string_view, 8> kPotentialNames{
    {{"V", "v ev volt volts"},
     {"kcal/mol/e", "kcal/mol kcal/mol/e"},
     {"kJ/mol/e", "kj/mol kj/mol/e"},
     {"kT/e", "kt kt/e"},
     {"au", "au a.u hartree hartrees hartree/e eh/e"},
     // These are recognised only so that the refusal can name them.
     {"Rydberg", "ry ryd rydberg rydbergs"},
     {"mV", "mv mev"},
     {"e/Å", "e/a e/Å e/å e/ang e/angstrom"}}};
constexpr std::string_view kPlaceWords =
    "coord coords coordinate coordinates pos position positions points geometry";
constexpr std::string_view kLinkWords = "in is are given unit units of";

template <class Meaning, std::size_t kCount>
std::optional<Meaning> look_up(const Spellings<Meaning, kCount>& names, std::string_view word) {
  for (const auto& [meaning, words] : names) {
    if (is_among(word, words)) return meaning;
  }
  return std::nullopt;
}

// The words of `text` in lower case, without punctuation. "x/nm" is two, and "kJ/mol/nm" one.
std::vector<std::string> plain_words(std::string_view text) {
  constexpr std::size_t kLongest = 2000;  // of a title or heading that is worth reading
  std::string plain = lower(text.substr(0, kLongest));
  for (const auto& [from, to] :
       {std::pair<std::string_view, const char*>{"(a)", " ang "}, {"atomic units", "au"}}) {
    if (const std::size_t at = plain.find(from); at != std::string::npos)
      plain.replace(at, from.size(), to);
  }
  std::ranges::replace_if(
      plain,
      [](char c) { return std::string_view("#!()[]{},:;=_\"").find(c) != std::string::npos; }, ' ');
  std::vector<std::string_view> pieces;
  split_words(plain, pieces);
  std::vector<std::string> words;
  for (std::string_view word : pieces) {
    if (const std::size_t slash = word.find('/');
        slash != std::string::npos && look_up(kColumnNames, word.substr(0, slash))) {
      words.emplace_back(word.substr(0, slash));
      word.remove_prefix(slash + 1);
    }
    if (word.ends_with('.')) word.remove_suffix(1);
    if (!word.empty()) words.emplace_back(word);
  }
  return words;
}

bool is_bracketed(const std::string& word, std::string_view text) {
  const std::string plain = lower(text);
  return plain.find('(' + word) != std::string::npos || plain.find('[' + word) != std::string::npos;
}

bool is_unit_word(const std::string& word) {
  return look_up(kLengthNames, word) || look_up(kPotentialNames, word) || word == "in";
}

}  // namespace

Heading column_named(std::string_view heading) {
  if (lower(heading).starts_with("target")) return Heading::target;
  std::optional<Heading> named;
  for (const std::string& word : plain_words(heading.substr(0, heading.find_first_of("([")))) {
    if (is_among(word, kPlaceWords) || (named && (is_unit_word(word) || is_among(word, "a e"))) ||
        is_among(word, "atom atomic cart cartn partial initial mulliken resp electrostatic") ||
        (named == Heading::file && word == "name") ||
        (named == Heading::frame && is_among(word, "id index number no"))) {
      continue;
    }
    if (named) return Heading::other;
    named = look_up(kColumnNames, word).value_or(Heading::other);
  }
  return named.value_or(Heading::other);
}

Headings columns_named(const TableRow& row) {
  Headings columns;
  for (const std::string_view cell : row.written()) {
    const Heading column = column_named(cell);
    const bool is_unit = cell.find_first_of("([") == 0 || cell.ends_with(')') ||
                         std::ranges::all_of(plain_words(cell), is_unit_word);
    if (column != Heading::other || !is_unit || row.separator() != ' ') columns.push_back(column);
  }
  return columns;
}

Headings extended_xyz_columns(const LineReader& reader, std::string_view title) {
  constexpr std::string_view kKey = "properties=";
  constexpr std::int64_t kWidest = 10'000;
  const std::string text = lower(title);
  const std::size_t at = text.find(kKey);
  if (at == std::string::npos) return {};
  std::string_view list = trim(std::string_view(text).substr(at + kKey.size()));
  if (list.starts_with('"')) list.remove_prefix(1);
  const auto parts = split(list.substr(0, list.find_first_of(" \t\"")), ':');
  // ASE keeps a calculation's first guess beside its result.
  const bool has_result =
      std::ranges::count(parts, "charges") + std::ranges::count(parts, "charge") > 0;
  Headings columns;
  for (std::size_t i = 0; i < parts.size(); i += 3) {
    const std::int64_t width = i + 2 < parts.size() ? parse_integer(parts[i + 2]).value_or(0) : 0;
    if (width < 1 || width > kWidest - std::ssize(columns))
      reader.fail("Properties= must list name:type:count for each column, as in pos:R:3");
    if (width == 3 && is_among(parts[i], kPlaceWords)) {
      columns.insert(columns.end(), {Heading::x, Heading::y, Heading::z});
    } else {
      // Z is the atomic number.
      const bool is_unused = parts[i] == "z" || (has_result && parts[i] == "initial_charges");
      const Heading named = is_unused ? Heading::other : column_named(parts[i]);
      columns.insert(columns.end(), width, width == 1 ? named : Heading::other);
    }
  }
  if (std::ranges::count(columns, Heading::x) != 1) reader.fail("Properties= has no pos:R:3");
  return columns;
}

bool numbers_frame(std::string_view comment) {
  constexpr std::size_t kMostWords = 5;  // more are prose
  const std::vector<std::string> words = plain_words(comment);
  return words.size() > 1 && words.size() <= kMostWords && parse_integer(words[1]) &&
         look_up(kColumnNames, words[0]) == Heading::frame;
}

bool contradicts(std::string_view line, const Headings& assumed, bool is_last) {
  Headings numbers = assumed, spoken;
  std::erase_if(numbers, [](Heading column) { return column > Heading::potential; });
  bool other_quantity = false, says_first = false;
  for (const std::string& word : plain_words(line)) {
    const Heading column = look_up(kColumnNames, word).value_or(Heading::other);
    if (column <= Heading::potential || is_among(word, "mass radius weight"))
      spoken.push_back(column);
    other_quantity |= is_among(word, "masses radii");
    says_first |= word == "first";
    if (word == "qxyz") return true;
  }
  const auto speaks_of = [&](Heading column) { return std::ranges::count(spoken, column) > 0; };
  if (other_quantity && numbers.size() == 4 && !speaks_of(Heading::charge)) return true;
  if (says_first && numbers.size() == 4 && spoken == Headings{Heading::charge}) return true;
  if (speaks_of(Heading::x) && speaks_of(Heading::y) && speaks_of(Heading::z)) {
    return spoken != Headings{Heading::x, Heading::y, Heading::z} &&
           std::search(spoken.begin(), spoken.end(), numbers.begin(), numbers.end()) ==
               spoken.end();
  }

  // A line with as many cells as the table has columns may be a header or a malformed row. A
  // comment with that many words is usually prose, so it counts only if it names the charge first.
  TableRow row;
  const bool is_comment = starts_comment(line);
  const Cells cells = row.split(line.substr(is_comment ? 1 : 0));
  if (!is_comment)
    return is_last && (cells.size() == assumed.size() || cells.size() == numbers.size());
  return cells.size() > 1 && (cells.size() == assumed.size() || row.separator() != ' ') &&
         is_among(cells[0], "q Q chg charge") && cells[1] != "=" && !parse_real(cells[1]);
}

StatedUnits units_in(std::string_view text) {
  StatedUnits units;
  bool after_from = false, of_number = false, of_potential = false, of_length = false;
  bool of_charge = false, after_axis = false;
  const std::vector<std::string> words = plain_words(text);
  for (const std::string& word : words) {
    double length = look_up(kLengthNames, word).value_or(0);
    // "au" means Bohr only where it refers to a length, and "Au cluster" is gold.
    const bool starts_line = std::all_of(words.data(), &word, [](const std::string& earlier) {
      return is_among(earlier, kLinkWords) || is_among(earlier, "all everything");
    });
    if (is_among(word, kAtomicUnits) && (!of_charge || is_bracketed(word, text)) &&
        (of_length || (starts_line && text.find("Au") == std::string::npos)))
      length = kBohr;
    const bool is_converted = &word != &words.back() && (&word)[1] == "to";
    if (word == "m" && of_length) length = 1e10;
    // Another unit outranks Å, so that a line with both is refused.
    if (length > 0 && !after_from && !is_converted &&
        (!of_number || text.find('(' + word) != std::string::npos) &&
        (units.length.empty() || units.angstroms == 1)) {
      units.length = word;
      units.angstroms = length;
    }
    const auto potential = look_up(kPotentialNames, word);
    if (potential && units.potential.empty() && (of_potential || word.ends_with("/e")))
      units.potential = *potential;
    if (of_charge && is_among(word, kChargeUnits) && (is_bracketed(word, text) || word.size() > 4))
      units.other_charge = word;
    if (after_axis && is_bracketed(word, text) && length == 0 && !potential)
      units.unknown_length = word;

    of_number = parse_real(word).value_or(1) != 1;  // "1 nm" states a unit
    after_from = word == "from";
    if (is_among(word, kLinkWords)) continue;
    const Heading column = look_up(kColumnNames, word).value_or(Heading::other);
    of_potential = column == Heading::potential;
    of_charge = column == Heading::charge;
    after_axis = column == Heading::x;
    // In "x y z q (a.u.)" the unit is that of all four.
    of_length = column <= Heading::z || is_among(word, kPlaceWords) ||
                (of_length && column == Heading::charge);
  }
  return units;
}

}  // namespace darkfield
