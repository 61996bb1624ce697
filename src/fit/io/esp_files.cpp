#include "fit/io/esp_files.hpp"

#include <algorithm>
#include <functional>

#include "base/elements.hpp"
#include "base/readable.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "io/text/atom_record.hpp"
#include "io/text/number_text.hpp"
#include "io/text/table.hpp"
#include "io/text/table_row.hpp"

namespace darkfield {
namespace {

// Skips blank lines and comments.
bool next_esp_row(LineReader& reader, TableRow& row, std::string_view& line, Cells& words) {
  while (reader.next(line)) {
    words = row.split(before_comment(line));
    if (!words.empty()) return true;
  }
  return false;
}

// The first three of `words`, converted from Bohr to Å.
Vec3 read_nucleus(const LineReader& reader, Cells words) {
  const auto [x, y, z] = read_position(reader, words[0], words[1], words[2]);
  return {x * kBohr, y * kBohr, z * kBohr};
}

// Calls `take`, which returns whether the row is a `noun`, on each of the `count` rows that a
// header claims. The count is untrusted, so no memory is reserved for it.
void read_claimed_rows(LineReader& reader, std::int64_t count, std::string_view noun,
                       const std::function<bool(Cells)>& take) {
  if (count < 1) reader.fail("the count of {}s is {}", noun, count);
  TableRow row;
  std::string_view line;
  Cells words;
  for (std::int64_t i = 0; i < count; ++i) {
    if (!next_esp_row(reader, row, line, words))
      reader.fail("the file ends after {} of its {}", readable_count(i), counted(count, noun));
    if (!take(words))
      reader.fail("expected {} {} of {}, found {}", noun, i + 1, count, quote(trim(line)));
  }
}

// Rows of V x y z in atomic units.
void read_esp_points(LineReader& reader, std::int64_t count, EspBlock& block) {
  read_claimed_rows(reader, count, "point", [&](Cells words) {
    if (words.size() != 4) return false;
    block.values.push_back(read_potential(reader, words[0]));
    block.points.push_back(read_position(reader, words[1], words[2], words[3]));
    return true;
  });
  block.length_unit = kBohr;
  block.units = "au";
}

std::string in_plain_capitals(std::string_view line) {
  std::string plain = upper(trim(line));
  std::ranges::replace(plain, '\t', ' ');
  return plain;
}

// The number after `label` and an equals sign.
std::optional<std::int64_t> labelled_integer(const LineReader& reader, std::string_view line,
                                             std::string_view label) {
  const std::size_t at = line.find(label);
  if (at == std::string_view::npos) return std::nullopt;
  std::string_view rest = trim(line.substr(at + label.size()));
  if (!rest.starts_with('=')) return std::nullopt;
  rest.remove_prefix(1);
  return reader.integer(take_number(rest), label);
}

bool starts_gaussian_esp(std::string_view line) {
  return in_plain_capitals(line).find("ESP FILE") != std::string::npos;
}

// The first line of a geometry in Amber's espot: the counts of atoms and points in five columns
// each, which touch from 10,000 points on. A charge and a name may follow.
std::optional<std::array<std::int64_t, 2>> espot_counts(std::string_view line) {
  constexpr std::size_t kWidth = 5;
  std::vector<std::string_view> words;
  split_words(line, words);
  if (words.empty()) return std::nullopt;
  const std::size_t start = words[0].data() - line.data(), stop = start + words[0].size();
  if (start < kWidth && stop >= 2 * kWidth) {
    words.insert(words.begin() + 1, line.substr(kWidth, stop - kWidth));
    words[0] = line.substr(start, kWidth - start);
  }
  if (words.size() < 2) return std::nullopt;
  const auto atoms = parse_integer(words[0]), points = parse_integer(words[1]);
  if (!atoms || !points) return std::nullopt;
  return std::array{*atoms, *points};
}

// `line` is the first that is no comment, and `reader` stands after it. Integers could also start a
// table, but then all of its rows would have the same form.
bool starts_espot(LineReader& reader, std::string_view line) {
  constexpr std::size_t kLeastIndent = 10;
  const auto counts = espot_counts(line);
  if (!counts) return false;
  TableRow row;
  Cells words = row.split(line);
  const std::size_t first_width = words.size();
  if (!next_esp_row(reader, row, line, words)) return false;
  if (line.find_first_not_of(' ') >= kLeastIndent && line.find('.') != std::string_view::npos)
    return true;
  const std::size_t width = words.size();
  const bool has_element = width == 4 && (parse_integer(words[3]) || !parse_real(words[3]));
  const bool like_table = width == 4 && (!has_element || first_width == 4);
  for (std::int64_t i = 0; i < (*counts)[0]; ++i) {
    if (!next_esp_row(reader, row, line, words)) return false;
  }
  return words.size() == 4 && !like_table;
}

}  // namespace

bool read_gaussian_esp(LineReader& reader, EspBlock& block) {
  block = {};
  bool begun = false;
  for (std::string_view text; reader.next(text);) {
    const std::string line = in_plain_capitals(text);
    if (line.empty() || line[0] == '!' || line[0] == '#') continue;
    if (!begun && !starts_gaussian_esp(line))
      reader.fail("found {} after the last of the points that #POINTS counts", quote(trim(text)));
    if (!begun && line.find("ATOMIC UNITS") == std::string::npos)
      reader.fail("expected 'ESP FILE - ATOMIC UNITS'");
    begun = true;
    if (const auto charge = labelled_integer(reader, line, "CHARGE")) block.total_charge = *charge;
    if (const auto atoms = labelled_integer(reader, line, "#ATOMS")) {
      read_claimed_rows(reader, *atoms, "atom", [&](Cells words) {
        if (words.size() < 4 || words.size() > 5 || parse_real(words[0])) return false;
        block.elements.push_back(element_from_symbol(words[0]));
        block.nuclei.push_back(read_nucleus(reader, words.subspan(1)));
        return true;
      });
    } else if (const auto points = labelled_integer(reader, line, "#POINTS")) {
      if (block.nuclei.empty()) reader.fail("the points come before any line with #ATOMS");
      read_esp_points(reader, *points, block);
      return true;
    }
  }
  if (begun) reader.fail("the file ends before its line with #POINTS");
  return false;
}

bool read_espot(LineReader& reader, EspBlock& block) {
  block = {};
  TableRow row;
  std::string_view line;
  if (Cells words; !next_esp_row(reader, row, line, words)) return false;
  const auto counts = espot_counts(line);
  if (!counts) {
    reader.fail("expected the end of the file, or the next counts of atoms and points, not {}",
                quote(trim(line)));
  }
  read_claimed_rows(reader, (*counts)[0], "atom", [&](Cells words) {
    const auto element = words.size() > 3 ? parse_integer(words[3]) : 0;
    if (words.size() < 3 || (!element && parse_real(words[3]))) return false;
    block.nuclei.push_back(read_nucleus(reader, words));
    block.elements.push_back(element > 0 && element <= kElements ? *element : 0);
    return true;
  });
  if (std::ranges::max(block.elements) == 0) block.elements.clear();
  read_esp_points(reader, (*counts)[1], block);
  return true;
}

EspFile esp_file_kind(const Path& path) {
  LineReader reader(path);
  TableRow row;
  std::string_view line;
  if (Cells words; !next_esp_row(reader, row, line, words)) return EspFile::none;
  if (starts_gaussian_esp(line)) return EspFile::gaussian;
  if (starts_espot(reader, line)) return EspFile::espot;
  reader = LineReader(path);
  const Table table = TableReader(reader, TableOf::potentials).peek();
  if (table.rows() == 0 || (!table.named && table.has(Heading::element))) return EspFile::none;
  if (!table.has(Heading::x)) return EspFile::values;
  if (!table.has(Heading::potential))
    return table.columns.size() > 3 && table.has(Heading::charge) ? EspFile::none : EspFile::points;
  return table.count > 0 && !table.named ? EspFile::counted : EspFile::table;
}

EspBlock read_esp_table(LineReader& reader) {
  Table table = TableReader(reader, TableOf::potentials).read();
  if (table.rows() == 0)
    reader.fail("expected rows of V x y z, or a header that names those columns");
  EspBlock block;
  block.points = std::move(table.positions);
  block.values = std::move(table.values);
  block.units = table.units.potential;
  block.length_stated = !table.units.length.empty();
  const double usual = table.columns[0] == Heading::potential ? kBohr : 1;
  block.length_unit = block.length_stated ? table.units.angstroms : usual;
  return block;
}

}  // namespace darkfield
