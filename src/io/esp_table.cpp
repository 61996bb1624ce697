// Tables of points, of potentials, or of both, whose titles may state their units.
#include <algorithm>

#include "base/readable.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "io/atom_record.hpp"
#include "io/decimal_marks.hpp"
#include "io/esp_rows.hpp"
#include "io/map_header.hpp"

namespace darkfield {
namespace {

using Words = std::vector<std::string_view>;

constexpr std::size_t kNoColumn = std::string_view::npos;

bool has_part(std::string_view text, std::string_view part) {
  return text.find(part) != kNoColumn;
}

struct EspColumns {
  std::array<std::size_t, 3> position{kNoColumn, kNoColumn, kNoColumn};
  std::size_t value = kNoColumn;
  std::size_t width = 0;
  std::string header;  // if one names them

  bool has_position() const { return std::ranges::max(position) != kNoColumn; }
};

// Takes "x", "X (Bohr)", "x_coord", "V", "esp[au]", "potential" and the like.
EspColumns named_columns(std::string_view header, bool separated) {
  header = trim(header.substr(std::min(header.find_first_not_of("#! \t"), header.size())));
  TableRow row;
  row.split(header);
  Words cells = row.cells();
  if (!separated) split_words(header, cells);
  std::erase_if(cells, [](std::string_view c) { return c.starts_with('(') || c.starts_with('['); });
  EspColumns columns;
  for (std::size_t i = cells.size(); i-- > 0;) {
    const std::string name =
        lower({cells[i].begin(), std::find_if_not(cells[i].begin(), cells[i].end(), is_letter)});
    if (name.size() == 1 && name[0] >= 'x') columns.position.at(name[0] - 'x') = i;
    for (const char* known : {"v", "esp", "mep", "phi", "potential", "value"}) {
      if (name == known) columns.value = i;
    }
  }
  columns.header = header;
  return columns;
}

// Passes titles and comments, keeping them last first, and leaves the first row of numbers in
// `words`.
std::optional<EspColumns> find_columns(LineReader& reader, NumberRow& row, EspNumbers& words,
                                       std::vector<std::string>& titles) {
  constexpr std::size_t kMostTitles = 200;
  const auto is_number = [](std::string_view word) { return parse_real(word).has_value(); };
  for (std::string_view line; titles.size() < kMostTitles && reader.next(line);) {
    words = row.split(line);
    const std::size_t numbers = std::ranges::count_if(words, is_number);
    // A row with a spoilt cell or two is no title, and must reach the reader that refuses it.
    const bool is_row =
        numbers > 0 && (numbers == words.size() || (numbers > 1 && 2 * numbers >= words.size()));
    if (!is_row) {
      if (!trim(line).empty()) titles.emplace_back(line);
      continue;
    }
    TableRow cells;
    cells.split(line);
    std::ranges::reverse(titles);
    for (const std::string& title : titles) {
      EspColumns named = named_columns(title, cells.separated());
      named.width = words.size();
      if (!named.has_position() || std::ranges::max(named.position) >= named.width) continue;
      if (named.value < named.width || named.width == 3) return named;
      if (has_part(lower(title), "q") || has_part(lower(title), "charge")) return std::nullopt;
    }
    if (words.size() == 1) return EspColumns{{kNoColumn, kNoColumn, kNoColumn}, 0, 1, ""};
    if (words.size() == 3) return EspColumns{{0, 1, 2}, kNoColumn, 3, ""};
    if (words.size() == 4 && !is_letter(words[0].empty() ? 'x' : words[0][0]))
      return EspColumns{{1, 2, 3}, 0, 4, ""};
    break;
  }
  return std::nullopt;
}

// As in "potential in eV" or "V (kcal/mol)". The unit of anything else in a title does not count.
std::string potential_unit_in(const std::string& title) {
  if (std::string stated = stated_units(title); !stated.empty()) return stated;
  constexpr std::array<std::array<std::string_view, 2>, 5> kSpellings{
      {{"V", "v ev volt volts"},
       {"kcal/mol/e", "kcal/mol"},
       {"kJ/mol/e", "kj/mol"},
       {"kT/e", "kt"},
       {"au", "au a.u hartree hartrees hartree/e"}}};
  std::string text = lower(title);
  std::ranges::replace_if(
      text,
      [](char c) {
        return has_part("#!()[],:;=_\"", {&c, 1});
      },
      ' ');
  Words words;
  split_words(text, words);
  bool expected = false;
  for (std::string_view word : words) {
    if (word.ends_with('.')) word.remove_suffix(1);
    for (const auto& [unit, spellings] : kSpellings) {
      if (expected && is_among(word, spellings)) return std::string(unit);
    }
    expected = is_among(word, "v esp mep phi potential potentials value values") ||
               (expected && is_among(word, "in is are given unit units of"));
  }
  return "";
}

// As in "eV;bohr;bohr;bohr".
std::string unit_in_column(const EspColumns& columns, std::string_view title) {
  TableRow row;
  row.split(title);
  const bool is_row_of_units = row.cells().size() == columns.width &&
                               columns.value < columns.width &&
                               !named_columns(title, row.separated()).has_position();
  return is_row_of_units ? potential_unit_in("potential " + std::string(row.cells()[columns.value]))
                         : "";
}

// The line that names the columns is heard first.
void read_units(const EspColumns& columns, std::vector<std::string> titles, EspBlock& block) {
  titles.insert(titles.begin(), columns.header);
  bool bohr = false;
  block.length_stated = false;
  for (const std::string& title : titles) {
    if (block.units.empty()) block.units = potential_unit_in(title);
    if (block.units.empty()) block.units = unit_in_column(columns, title);
    if (block.length_stated) continue;
    const std::string text = lower(title);
    const bool is_header = &title == titles.data();
    const bool angstrom =
        has_part(text, "angstrom") || has_part(text, "Å") || (is_header && has_part(text, "(a)"));
    bohr = has_part(text, "bohr") && (is_header || !angstrom);
    block.length_stated = bohr || (angstrom && !has_part(text, "bohr"));
  }
  block.length_unit = bohr || (!block.length_stated && columns.value == 0) ? kBohr : 1;
}

}  // namespace

EspFile esp_table_kind(LineReader& reader) {
  NumberRow row;
  EspNumbers words;
  std::string_view line;
  std::vector<std::string> titles;
  const std::optional<EspColumns> columns = find_columns(reader, row, words, titles);
  if (!columns) return EspFile::none;
  if (!columns->has_position()) {
    const bool is_count =
        parse_integer(words[0]) && next_esp_row(reader, row, line, words) && words.size() == 4;
    return is_count ? EspFile::counted : EspFile::values;
  }
  return columns->value < columns->width ? EspFile::table : EspFile::points;
}

EspBlock read_esp_table(LineReader& reader) {
  NumberRow row;
  EspNumbers words;
  std::vector<std::string> titles;
  const std::optional<EspColumns> columns = find_columns(reader, row, words, titles);
  if (!columns) reader.fail("expected rows of V x y z, or a header that names those columns");
  EspBlock block;
  read_units(*columns, std::move(titles), block);
  const auto [x, y, z] = columns->position;
  std::string_view line;
  DecimalMarks marks;
  do {
    if (words.size() != columns->width)
      reader.fail("the row has {}, but the first has {}", counted(words.size(), "value"),
                  columns->width);
    for (const std::size_t column : {x, y, z, columns->value}) {
      if (column < words.size()) marks.check(reader, row.written(column));
    }
    if (columns->value < columns->width)
      block.values.push_back(read_potential(reader, words[columns->value]));
    if (columns->has_position())
      block.points.push_back(read_position(reader, words[x], words[y], words[z]));
  } while (next_esp_row(reader, row, line, words));
  return block;
}

}  // namespace darkfield
