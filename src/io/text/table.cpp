#include "io/text/table.hpp"

#include <cmath>

#include "base/covalent.hpp"
#include "base/elements.hpp"
#include "base/readable.hpp"
#include "base/text.hpp"
#include "io/text/atom_record.hpp"

namespace darkfield {
namespace {

constexpr std::size_t kValueAt = 3, kLabelAt = 4;
constexpr std::string_view kPandas = "this row may be data, or pandas's numbers for the columns";
constexpr std::string_view kNameColumns = "put a header such as 'x y z q' above the rows";

bool is_numeric(std::string_view cell) {
  return parse_real(cell) || lower(cell) == "nan" || lower(cell) == "inf";
}

// A symbol, which a number may follow as in "C12", or an atomic number. X and Bq mark a site that
// is no atom.
std::uint8_t read_element(const LineReader& reader, std::string_view word) {
  if (const auto number = parse_integer(word); number >= 0 && number <= kElements) return *number;
  const std::string symbol = lower({word.begin(), std::ranges::find_if_not(word, is_letter)});
  const std::uint8_t element = element_from_symbol(symbol);
  if (element == 0 && !is_among(symbol, "x bq ep lp"))
    reader.fail("{} is not an element", quote(word));
  return element;
}

bool is_summary_name(std::string_view label) {
  return label.size() >= 3 && label.size() <= 7 &&
         is_among(lower(label), "total totals sum mean average");
}

// Whether the cell is the element's atomic number or mass.
bool describes_element(std::string_view cell, std::uint8_t element) {
  const double value = parse_real(cell).value_or(-1);
  return element != 0 &&
         (value == element || std::abs(value - atomic_mass(element)) < 0.02 * value);
}

// Whether the cells are pandas's default column names: consecutive integers from 0, or with
// `from_any` (a slice of a table) from any number.
bool counts_columns(Cells cells, bool from_any) {
  if (cells[0].empty()) cells = cells.subspan(1);
  const std::int64_t first =
      from_any && cells.size() > 3 ? parse_integer(cells[0]).value_or(0) % 1000 : 0;
  for (std::size_t i = 0; i < cells.size(); ++i) {
    if (cells[i] != std::to_string(first + static_cast<std::int64_t>(i))) return false;
  }
  return cells.size() >= 3;
}

// Whether the last row of a table of charges is the sum of the others, and not just by being zero.
bool ends_in_sum(const Table& table) {
  const std::size_t last = table.rows() - 1;
  std::size_t not_zero = 0;
  for (std::size_t what = 0; what <= kValueAt; ++what) {
    const auto at = [&](std::size_t row) {
      return what < kValueAt ? table.positions[row][what] : table.values[row];
    };
    double sum = 0;
    for (std::size_t row = 0; row < last; ++row) sum += at(row);
    if (std::abs(at(last) - sum) > 0.006 + 1e-4 * std::abs(at(last))) return false;
    not_zero += at(last) != 0;
  }
  return not_zero >= 3;
}

}  // namespace

bool TableReader::next_line() {
  if (!next_table_line(reader_, joined_, line_)) return false;
  const std::string_view text = before_comment(line_);
  comment_ = line_.substr(text.size());
  // Consecutive tabs mark empty cells only under a header, and never in a row of bare numbers,
  // where they may be alignment.
  const bool lined_up = now_.separator == '\t' && text.find("\t\t") != std::string::npos &&
                        text.find_first_not_of("0123456789+-.,eE \t") == std::string::npos;
  if (text.empty() && comment_.size() > 1 && is_digit(comment_[1])) {
    const Cells cells = row_.split(comment_.substr(1), now_.separator);
    const Headings& columns = now_.table.columns;
    if (row_.separator() != ' ' && parse_integer(cells[0]) &&
        (columns.empty() ? cells.size() == 5
                         : cells.size() == columns.size() && columns[0] > Heading::potential)) {
      reader_.fail("#{} may be a row's name or start a comment; quote it, or put a blank after #",
                   cells[0]);
    }
  }
  row_.split(text, lined_up ? 0 : now_.separator);
  return true;
}

// A unit in the header outranks one in a title. Among titles, any other unit outranks Å.
void TableReader::note_units(std::string_view text, bool from_header) {
  StatedUnits said = units_in(text);
  StatedUnits& units = now_.table.units;
  // In a title, q(C) is more likely the charge of carbon.
  if (wanted_ == TableOf::charges && said.other_charge.size() > (from_header ? 0 : 4))
    reader_.fail("charges must be in e; convert them, and head their column 'q (e)'");
  if (from_header && !said.unknown_length.empty())
    reader_.fail(
        "{} is no known unit of length; convert the coordinates, and head their column 'x (Å)'",
        quote(said.unknown_length));
  if (!said.potential.empty() && (from_header || units.potential.empty()))
    units.potential = said.potential;
  if (said.length.empty() || now_.length_from_header) return;
  if (!from_header && !units.length.empty() && units.angstroms != 1) return;
  units.length = said.length;
  units.angstroms = said.angstroms;
  now_.table.length_place = reader_.place();
  now_.length_from_header = from_header;
}

// A header names x, y and z. In a comment it may follow a colon, as in "columns: q x y z", or end
// the line in brackets.
bool TableReader::take_header(std::string_view text, bool in_comment) {
  if (const std::size_t colon = text.rfind(": "); in_comment && colon != std::string::npos)
    text.remove_prefix(colon + 1);
  if (const std::size_t open = text.rfind(" (");
      in_comment && open != std::string::npos && text.ends_with(')') &&
      take_header(text.substr(open + 2, text.size() - open - 3), true))
    return true;
  TableRow names;
  names.split(in_comment ? trim(text) : text);
  if (names.separator() == '\t' && !in_comment) names.split(text, '\t');
  Headings columns = columns_named(names);
  for (const Heading axis : {Heading::x, Heading::y, Heading::z}) {
    if (std::ranges::count(columns, axis) == 0) return false;
  }
  now_.table.columns = std::move(columns);
  now_.table.named = true;
  now_.header_in_comment = in_comment;
  now_.separator = in_comment ? 0 : names.separator();
  now_.length_from_header = false;
  note_units(text, true);
  return true;
}

// A line above the rows: a title, a comment, the header, or a row of units under it.
void TableReader::take_title() {
  constexpr std::size_t kMostTitles = 200;
  const Headings& columns = now_.table.columns;
  const Cells cells = row_.written();
  if (trim(line_).empty() || (cells.empty() && now_.titles.size() >= kMostTitles)) return;
  const bool has_header = now_.table.named && !now_.header_in_comment;
  if (has_header && cells.size() > 1) {
    for (std::size_t i = 0; i < std::min(cells.size(), columns.size()); ++i) {
      if (columns[i] <= Heading::z || columns[i] == Heading::potential)
        note_units((columns[i] <= Heading::z ? "x " : "potential ") + std::string(cells[i]), true);
      if (columns[i] == Heading::charge) note_units(fmt::format("q [{}]", cells[i]), true);
    }
  }
  if (now_.titles.size() >= kMostTitles) now_.titles.pop_back();
  now_.titles.emplace_back(trim(line_), reader_.place());
  const bool is_header =
      cells.empty() ? !has_header && !comment_.empty() && take_header(comment_.substr(1), true)
                    : take_header(before_comment(line_), false);
  if (!is_header || !comment_.empty()) note_units(line_, false);
}

// A row with one or two malformed cells must count as a row, so that it is refused and not skipped
// as a title.
bool TableReader::is_row() const {
  const Cells cells = row_.cells();
  const Headings& columns = now_.table.columns;
  const std::size_t numbers = std::ranges::count_if(cells, is_numeric);
  const bool is_prose = !now_.table.named && now_.table.count == 0 && cells.size() >= 2 * numbers;
  if (numbers == 0 || numbers >= 3) return numbers > 0 && !is_prose;
  if (cells.size() == 1) return wanted_ == TableOf::potentials;
  if (numbers == 2 && (cells.size() <= (row_.separator() == ' ' ? 3 : 4) || is_numeric(cells[0])))
    return true;
  return now_.table.named && !now_.header_in_comment && cells.size() >= 3 &&
         cells.size() <= columns.size();
}

// The atom count, if this line starts an XYZ frame, or else 0.
std::int64_t TableReader::frame_count() const {
  const Cells cells = row_.cells();
  const bool alone = cells.size() == 1 || (wanted_ == TableOf::geometry && cells.size() == 2);
  return alone ? std::max<std::int64_t>(parse_integer(cells[0]).value_or(0), 0) : 0;
}

// Whether an XYZ frame omits its title line. Four bare numbers may be ORCA's q x y z, and do not
// count as a row.
bool TableReader::is_row_after_count() const {
  const Cells cells = row_.cells();
  if (!is_row() || wanted_ == TableOf::potentials) return is_row();
  if (cells.size() == 3)
    return wanted_ != TableOf::geometry && std::ranges::all_of(cells, is_numeric);
  return element_from_symbol(cells[0]) != 0 && std::ranges::all_of(cells.subspan(1), is_numeric);
}

// Stops at the first row, or returns false at the end of the file.
bool TableReader::find_rows() {
  Table& table = now_.table;
  bool after_count = table.count > 0;
  while (next_line()) {
    if (std::exchange(after_count, false) && !is_row_after_count()) {
      table.columns = extended_xyz_columns(reader_, line_);
      table.named = !table.columns.empty();
      note_units(line_, false);
      if (table.named || wanted_ == TableOf::geometry) continue;
      now_.titles.emplace_back(trim(line_), reader_.place());
      take_header(line_, true);
    } else if (table.count == 0 && !table.named && frame_count() > 0) {
      table.count = frame_count();
      check_atom_count(reader_, table.count);
      after_count = true;
    } else if (wanted_ == TableOf::geometry && table.count == 0 && !row_.cells().empty()) {
      reader_.fail("expected the count of atoms of an XYZ file, found {}", quote(trim(line_)));
    } else if (is_row()) {
      return true;
    } else {
      take_title();
    }
  }
  return false;
}

// Infers the columns of a headerless table from its first row.
void TableReader::assume_columns() {
  const Cells cells = row_.cells();
  Table& table = now_.table;
  // A CSV row 0,1,2,... is refused at once; other consecutive integers only if decimals follow.
  const bool is_csv = row_.separator() != ' ';
  now_.counts_columns = table.count == 0 && counts_columns(cells, is_csv);
  if (is_csv && now_.counts_columns && counts_columns(cells, false))
    reader_.fail("{}; {}", kPandas, kNameColumns);
  const bool is_xyz = table.count > 0 && wanted_ != TableOf::potentials;
  const bool labelled = wanted_ == TableOf::geometry || (is_xyz && cells.size() > 4) ||
                        cells[0].empty() || (is_letter(cells[0][0]) && !is_numeric(cells[0]));
  const std::size_t numbers = cells.size() - (labelled ? 1 : 0);
  Headings columns;
  columns.reserve(cells.size());
  if (labelled) columns.push_back(Heading::element);
  if (wanted_ == TableOf::potentials && (numbers == 1 || numbers == 4))
    columns.push_back(Heading::potential);
  if (numbers == 3 || numbers == 4 || (is_xyz && numbers > 4))
    columns.insert(columns.end(), {Heading::x, Heading::y, Heading::z});
  if (wanted_ == TableOf::charges && numbers == 4) columns.push_back(Heading::charge);
  if (is_xyz && numbers >= 3 && labelled) columns.resize(cells.size(), Heading::other);
  if (columns.size() != cells.size()) {
    reader_.fail("the row has {}, and nothing says which are x, y and z; {}",
                 counted(numbers, "value"), kNameColumns);
  }
  for (const auto& [text, place] : now_.titles) {
    if (wanted_ == TableOf::geometry || numbers == 1 ||
        !contradicts(text, columns, table.count == 0 && &text == &now_.titles.back().first))
      continue;
    place.fail(
        "{} seems to describe the columns, but is not a header that names them; write one with x, "
        "y, z and {} in their order, or if it is a title, reword it",
        quote(text), wanted_ == TableOf::potentials ? "V" : "any charge q");
  }
  table.columns = std::move(columns);
}

void TableReader::place_columns() {
  Table& table = now_.table;
  if (now_.header_in_comment && table.columns.size() != row_.cells().size()) table.named = false;
  if (!table.named) assume_columns();
  const Heading value = wanted_ == TableOf::potentials ? Heading::potential : Heading::charge;
  const std::array needed{Heading::x, Heading::y, Heading::z,
                          wanted_ == TableOf::points ? Heading::x : value};
  for (std::size_t what = 0; what < needed.size(); ++what) {
    now_.at[what] = std::ranges::find(table.columns, needed[what]) - table.columns.begin();
    if (std::ranges::count(table.columns, needed[what]) > 1) {
      reader_.fail("the header above names {} twice; rename one of those columns",
                   what < 3 ? std::string(1, "xyz"[what]) : "the charge or potential");
    }
  }
  if (wanted_ == TableOf::points) now_.at[kValueAt] = table.columns.size();
  const auto label = std::ranges::find_if(table.columns, [&](Heading column) {
    return wanted_ == TableOf::geometry ? column == Heading::element : column > Heading::potential;
  });
  now_.at[kLabelAt] = label - table.columns.begin();
  now_.first_row = reader_.place();
}

void TableReader::take_row() {
  const Cells cells = row_.cells();
  Table& table = now_.table;
  const std::size_t width = table.columns.size();
  // Where separators mark every cell, the last ones may be empty if nothing needs them.
  const bool may_be_short = table.named && row_.separator() != ' ';
  const bool may_vary = wanted_ == TableOf::geometry && cells.size() >= 4;
  if (!may_vary && (cells.size() > width || (cells.size() < width && !may_be_short))) {
    reader_.fail("the row has {}, but the table has {} columns", counted(cells.size(), "value"),
                 width);
  }
  const auto cell = [&](std::size_t what) {
    return now_.at[what] < cells.size() ? cells[now_.at[what]] : "";
  };
  const std::string_view label = cell(kLabelAt);
  for (std::size_t i = now_.at[kLabelAt]; i < std::min(cells.size(), width); ++i) {
    if (table.columns[i] > Heading::potential && is_summary_name(cells[i]))
      reader_.fail("the row is called {}, so it is no atom or point; remove it", quote(cells[i]));
  }
  for (std::size_t what = 0; what <= kValueAt; ++what) {
    if (now_.at[what] < cells.size()) marks_.check(reader_, row_.written()[now_.at[what]]);
  }
  if (!table.named && now_.at[kLabelAt] == 0 && has_point(label) && parse_real(label))
    now_.first_row.fail("the first value is no number, though it is in the rows below");
  if (now_.counts_columns && std::ranges::any_of(cells, has_point))
    now_.first_row.fail("{}; {}", kPandas, kNameColumns);
  now_.numbers_rows = now_.numbers_rows && parse_integer(cells[0]) &&
                      std::ranges::all_of(cells.subspan(1), has_point);

  const std::size_t frame =
      std::ranges::find(table.columns, Heading::frame) - table.columns.begin();
  if (frame < cells.size() && table.rows() == 0) now_.frame = cells[frame];
  if (frame < cells.size() && now_.frame != cells[frame]) reader_.fail("{}", kSecondFrame);

  if (now_.describes_elements && !table.named && wanted_ == TableOf::charges && width == 5) {
    const std::uint8_t element = element_from_symbol(label);
    now_.describes_elements =
        describes_element(cells[1], element) || describes_element(cells[4], element);
    now_.heaviest = std::max(now_.heaviest, element);
  }

  check_atom_count(reader_, table.rows() + 1);
  if (now_.at[0] < width)
    table.positions.push_back(read_position(reader_, cell(0), cell(1), cell(2)));
  if (wanted_ == TableOf::geometry) {
    table.elements.push_back(read_element(reader_, label));
  } else if (now_.at[kValueAt] < width) {
    const auto read_value = wanted_ == TableOf::potentials ? read_potential : read_charge;
    table.values.push_back(read_value(reader_, cell(kValueAt)));
  }
}

// Reads from the current row to the end of the frame. The first row proves to be a title with
// numbers if a header follows it, or in an XYZ file a longer row. It is then dropped, and the
// result says whether the reader is at a new first row.
bool TableReader::take_rows(std::size_t most_rows) {
  Table& table = now_.table;
  place_columns();
  do {
    const bool is_comment = row_.cells().empty();
    if (is_comment && comment_.empty()) continue;
    if (!comment_.empty() && (is_comment || table.rows() == 0)) note_units(comment_, false);
    if (is_comment && numbers_frame(comment_.substr(1))) reader_.fail("{}", kSecondFrame);
    if (table.count > 0 && table.has(Heading::x) && (next_count_ = frame_count()) > 0) break;

    const bool doubted = table.rows() == 1 && !table.named;
    const bool is_longer = table.count > 0 && table.columns.size() == 3 && row_.cells().size() > 3;
    const bool may_be_title = doubted && table.columns[0] == Heading::element;
    const bool is_header = is_comment ? take_header(comment_.substr(1), true)
                                      : may_be_title && take_header(before_comment(line_), false);
    if (is_header && !may_be_title)
      reader_.fail(
          "this header follows rows; if tables were joined, keep one, or only the first header");
    if (is_header || (doubted && is_longer)) {
      table.positions.clear();
      table.values.clear();
      table.elements.clear();
      return is_longer || find_rows();
    }
    if (!is_comment) take_row();
  } while (table.rows() < most_rows && next_line());
  return false;
}

void TableReader::check_rows() const {
  const Table& table = now_.table;
  const std::size_t rows = table.rows();
  if (table.count > 0 && now_.separator == 0 && !std::cmp_equal(rows, table.count)) {
    reader_.fail("the header claims {}, but has {} after its line of title",
                 counted(table.count, "atom"), rows);
  }
  if (now_.describes_elements && now_.heaviest >= kCarbon)
    now_.first_row.fail("a column holds each element's atomic number or mass; {}", kNameColumns);
  if (table.positions.size() < 2 || wanted_ == TableOf::geometry) return;
  if (!table.named && now_.numbers_rows && table.columns.size() == 4 && now_.at[kLabelAt] == 4) {
    now_.first_row.fail("the first column may be an index, an atomic number or a charge; {}",
                        kNameColumns);
  }
  // Three atoms of a small lattice may add up by chance, but seldom where rows have labels.
  const std::size_t least_rows = now_.at[kLabelAt] < table.columns.size() ? 3 : 5;
  if (table.count == 0 && rows >= least_rows && !table.values.empty() && ends_in_sum(table))
    reader_.fail(
        "the last row holds the sums of the others; remove it, or if it is data, move it up");
}

Table TableReader::read(std::size_t most_rows) {
  now_ = {};
  Table& table = now_.table;
  table.count = std::exchange(next_count_, 0);
  for (bool at_first_row = find_rows(); at_first_row;) at_first_row = take_rows(most_rows);
  if (table.rows() < most_rows && (wanted_ != TableOf::potentials || table.count == 0))
    check_rows();
  return std::move(table);
}

void require_angstroms(const StatedUnits& units, const Place& place) {
  if (units.length.empty() || units.angstroms == 1) return;
  place.fail(
      "this line has {}, but coordinates must be in Å; multiply them by {:g}, and head their "
      "column 'x (Å)'",
      quote(units.length), units.angstroms);
}

double read_potential(const LineReader& reader, std::string_view word) {
  constexpr double kLargest = 1e15;
  const double value = reader.real(word, "the potential");
  if (std::abs(value) > kLargest) reader.fail("the potential {} is too large", quote(word));
  return value;
}

}  // namespace darkfield
