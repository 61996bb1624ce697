#include "io/table_header.hpp"

#include <algorithm>
#include <array>
#include <optional>

#include "base/text.hpp"
#include "base/units.hpp"

namespace darkfield {
namespace {

template <class Meaning>
struct Spellings {
  Meaning meaning;
  std::string_view words;
};

constexpr std::array<Spellings<Heading>, 8> kColumnNames{
    {{Heading::x, "x rx"},
     {Heading::y, "y ry"},
     {Heading::z, "z rz"},
     {Heading::charge, "q charge charges"},
     {Heading::potential, "v esp mep phi potential potentials value values"},
     {Heading::element, "element symbol species"},
     {Heading::file, "file files filename path image"},
     {Heading::target, "label class"}}};
constexpr std::array<Spellings<double>, 4> kLengthNames{
    {{1, "Å å Å ang angs angstrom angstroms angstroem ångström Ångström"},
     {kBohr, "bohr bohrs a0"},
     {10, "nm nanometer nanometers nanometre nanometres"},
     {0.01, "pm picometer picometers picometre picometres"}}};
constexpr std::string_view kAtomicUnits = "au a.u";
constexpr std::array<Spellings<std::string_view>, 5> kPotentialNames{
    {{"V", "v ev volt volts"},
     {"kcal/mol/e", "kcal/mol kcal/mol/e"},
     {"kJ/mol/e", "kj/mol kj/mol/e"},
     {"kT/e", "kt kt/e"},
     {"au", "au a.u hartree hartrees hartree/e eh/e"}}};
constexpr std::string_view kPlaceWords =
    "coord coords coordinate coordinates pos position positions points geometry";
constexpr std::string_view kLinkWords = "in is are given unit units of";

template <class Meaning, std::size_t kCount>
std::optional<Meaning> look_up(const std::array<Spellings<Meaning>, kCount>& names,
                               std::string_view word) {
  for (const auto& [meaning, words] : names) {
    if (is_among(word, words)) return meaning;
  }
  return std::nullopt;
}

// In lower case, without punctuation. "x/nm" is two words, and "kJ/mol/nm" one.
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

bool is_unit_word(const std::string& word) {
  return look_up(kLengthNames, word) || look_up(kPotentialNames, word) || word == "in";
}

// As "x1 x2 x3" or "a b c".
bool are_three_alike(Cells cells) {
  const auto alike = [](std::string_view a, std::string_view b) {
    const auto [from, to] = std::ranges::mismatch(a, b);
    return a.size() == b.size() && from != a.end() && *to == *from + 1 && !parse_real(a) &&
           std::equal(from + 1, a.end(), to + 1);
  };
  return alike(cells[0], cells[1]) && alike(cells[1], cells[2]);
}

}  // namespace

Heading column_named(std::string_view heading) {
  if (lower(heading).starts_with("target")) return Heading::target;
  std::optional<Heading> named;
  for (const std::string& word : plain_words(heading.substr(0, heading.find_first_of("([")))) {
    if (is_among(word, kPlaceWords) || (named && (is_unit_word(word) || is_among(word, "a e"))) ||
        is_among(word, "atom atomic cart cartn partial initial mulliken resp electrostatic") ||
        (named == Heading::file && word == "name")) {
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
  Headings columns;
  for (std::size_t i = 0; i < parts.size(); i += 3) {
    const std::int64_t width = i + 2 < parts.size() ? parse_integer(parts[i + 2]).value_or(0) : 0;
    if (width < 1 || width > kWidest - std::ssize(columns))
      reader.fail("Properties= must list name:type:count for each column, as in pos:R:3");
    if (width == 3 && is_among(parts[i], kPlaceWords)) {
      columns.insert(columns.end(), {Heading::x, Heading::y, Heading::z});
    } else {
      const Heading named =
          parts[i] == "z" ? Heading::other : column_named(parts[i]);  // Z: nuclear
      columns.insert(columns.end(), width, width == 1 ? named : Heading::other);
    }
  }
  if (std::ranges::count(columns, Heading::x) != 1) reader.fail("Properties= has no pos:R:3");
  return columns;
}

bool contradicts(std::string_view line, const Headings& assumed) {
  Headings numbers = assumed, spoken;
  std::erase_if(numbers, [](Heading column) { return column > Heading::potential; });
  bool other_quantity = false;
  for (const std::string& word : plain_words(line)) {
    const Heading column = look_up(kColumnNames, word).value_or(Heading::other);
    if (column <= Heading::potential || is_among(word, "mass radius weight"))
      spoken.push_back(column);
    other_quantity |= is_among(word, "masses radii");
  }
  const auto speaks_of = [&](Heading column) { return std::ranges::count(spoken, column) > 0; };
  if (other_quantity && numbers.size() == 4 && !speaks_of(Heading::charge)) return true;
  if (speaks_of(Heading::x) && speaks_of(Heading::y) && speaks_of(Heading::z)) {
    return spoken != Headings{Heading::x, Heading::y, Heading::z} &&
           std::ranges::search(spoken, numbers).empty();
  }

  // A name for each column, none of which is known, is told from prose by its form.
  TableRow row;
  const Cells cells = row.split(line.substr(starts_comment(line) ? 1 : 0));
  if (row.separator() != ' ' && cells.size() > 1 && is_among(cells[0], "q Q charge") &&
      !parse_real(cells[1]))
    return true;
  if (cells.size() < 3 || (cells.size() != assumed.size() && cells.size() != numbers.size()))
    return false;
  if (are_three_alike(cells) || are_three_alike(cells.last(3))) return true;
  const auto is_name = [](std::string_view cell) {
    return !cell.empty() && is_letter(cell[0]) && cell.find_first_of(" =") == std::string::npos;
  };
  return std::ranges::all_of(cells, is_name) &&
         (row.separator() != ' ' || is_among(cells[0], "q Q charge") ||
          is_among(cells.back(), "mass radius"));
}

StatedUnits units_in(std::string_view text) {
  StatedUnits units;
  bool of_number = false, of_potential = false, of_length = false;
  const std::vector<std::string> words = plain_words(text);
  for (const std::string& word : words) {
    std::optional<double> length = look_up(kLengthNames, word);
    // Au is gold, and other things than lengths are in atomic units.
    if (is_among(word, kAtomicUnits) && text.find("Au") == std::string::npos &&
        (of_length || std::all_of(words.data(), &word, [](const std::string& earlier) {
           return is_among(earlier, kLinkWords) || is_among(earlier, "all everything");
         }))) {
      length = kBohr;
    }
    if (length && !of_number && units.length.empty()) {
      units.length = word;
      units.angstroms = *length;
    }
    const auto potential = look_up(kPotentialNames, word);
    if (potential && units.potential.empty() && (of_potential || word.ends_with("/e")))
      units.potential = *potential;
    of_number = parse_real(word).has_value();
    if (is_among(word, kLinkWords)) continue;
    const Heading column = look_up(kColumnNames, word).value_or(Heading::other);
    of_potential = column == Heading::potential;
    of_length = column <= Heading::z || is_among(word, kPlaceWords);
  }
  return units;
}

}  // namespace darkfield
