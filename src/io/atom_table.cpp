#include "io/atom_table.hpp"

#include <cmath>

#include "base/limits.hpp"
#include "base/readable.hpp"
#include "base/text.hpp"
#include "io/atom_record.hpp"
#include "io/decimal_marks.hpp"
#include "io/npy.hpp"
#include "io/table_row.hpp"

namespace darkfield {
namespace {

using Cells = std::vector<std::string_view>;

constexpr std::size_t kAbsent = std::string_view::npos;

struct Layout {
  std::array<std::size_t, 4> column{kAbsent, kAbsent, kAbsent, kAbsent};  // of x, y, z and q
  std::size_t width = 0;   // of the first row of numbers
  bool named = false;      // by a header
  bool symbols = false;    // rows start with an element, as in an XYZ file
  std::int64_t count = 0;  // a lone number above the rows, as starts each frame of an XYZ file

  bool has_charges() const { return column[3] != kAbsent; }
};

// Takes "X", "x (Å)", "x_coord", "pos_x", "partial charge" and the like.
std::size_t meaning(const std::string& heading) {
  const auto is_word = [&](std::string_view word) {
    for (std::size_t at = 0; (at = heading.find(word, at)) != kAbsent; ++at) {
      if ((at == 0 || !is_letter(heading[at - 1])) && !is_letter(heading[at + word.size()]))
        return true;
    }
    return false;
  };
  if (is_word("q") || is_word("charge") || is_word("charges")) return 3;
  return is_word("x") ? 0 : is_word("y") ? 1 : is_word("z") ? 2 : kAbsent;
}

std::optional<Layout> read_header(const LineReader& reader, const Cells& cells) {
  Layout layout;
  std::array<bool, 4> bare{};  // a plain "x" wins over such as "field_x"
  std::array<std::string, 4> repeated;
  std::string other_unit;
  for (const std::string_view cell : cells) {
    const std::string heading = lower(cell);
    if (heading.ends_with("nm)") || heading.ends_with("nm]") || heading.ends_with("_nm") ||
        heading.ends_with("/nm") || heading.find("bohr") != kAbsent) {
      other_unit = cell;
    }
    if (heading.starts_with('(') || heading.starts_with('[')) continue;  // a unit set apart
    if (const std::size_t what = meaning(heading); what != kAbsent) {
      const bool is_bare = is_among(heading, "x y z q charge");
      if (layout.column[what] == kAbsent || (is_bare && !bare[what])) {
        layout.column[what] = layout.width;
        bare[what] = is_bare;
        repeated[what].clear();
      } else if (is_bare == bare[what]) {
        repeated[what] = cell;
      }
    }
    ++layout.width;
  }
  if (std::max({layout.column[0], layout.column[1], layout.column[2]}) == kAbsent)
    return std::nullopt;
  for (const std::string& name : repeated) {
    if (!name.empty())
      reader.fail("the column {} means the same as an earlier one; rename one of them",
                  quote(name));
  }
  if (!other_unit.empty())
    reader.fail("the header has {}, but coordinates must be in Å", quote(other_unit));
  layout.named = true;
  return layout;
}

bool is_numeric(std::string_view cell) {
  return parse_real(cell) || lower(cell) == "nan" || lower(cell) == "inf";
}

Layout unnamed_layout(const LineReader& reader, const Cells& cells) {
  Layout layout;
  layout.symbols = !cells[0].empty() && is_letter(cells[0][0]) && !is_numeric(cells[0]);
  const std::size_t first = layout.symbols ? 1 : 0, numbers = cells.size() - first;
  if (numbers != 3 && numbers != 4) {
    reader.fail("the row has {}; expected x, y, z and perhaps q, or a header that names them",
                counted(numbers, "value"));
  }
  for (std::size_t i = 0; i < numbers; ++i) layout.column[i] = first + i;
  return layout;
}

std::optional<std::int64_t> lone_integer(const Cells& cells) {
  return cells.size() == 1 ? parse_integer(cells[0]) : std::nullopt;
}

// A row with a spoilt cell or two is no title, and must reach the code that refuses it.
bool is_data_row(const TableRow& row, const std::optional<Layout>& header) {
  const Cells& cells = row.cells();
  const std::size_t numbers = std::ranges::count_if(cells, is_numeric);
  if (numbers >= 3) return true;
  if (numbers == 2 && (cells.size() <= (row.separated() ? 4 : 3) || is_numeric(cells[0])))
    return true;
  const auto holds_number = [&](std::size_t at) {
    return at < cells.size() && is_numeric(cells[at]);
  };
  return header && cells.size() >= 3 && cells.size() <= header->width &&
         std::ranges::any_of(header->column, holds_number);
}

// A table's lines, one at a time.
struct TableLines {
  LineReader& reader;
  TableRow row = {};
  std::string joined = {};
  std::string_view line = {};

  bool next() {
    if (!next_table_line(reader, joined, line)) return false;
    row.split(line);
    return true;
  }
};

// Passes titles, comments and the header, and stops at the first row of numbers.
Layout find_layout(TableLines& lines) {
  const LineReader& reader = lines.reader;
  TableRow& row = lines.row;
  std::optional<Layout> header;
  bool from_comment = false;
  std::int64_t count = 0;
  while (lines.next()) {
    if (row.cells().empty() && trim(lines.line).starts_with('#')) {
      // A comment is a header if it names one column after another, as numpy.savetxt writes it.
      row.split(trim(lines.line).substr(1));
      if (header && !from_comment) continue;
      if (const auto found = read_header(reader, row.cells())) {
        header = found;
        from_comment = true;
      }
      continue;
    }
    const Cells& cells = row.cells();
    if (count == 0) count = lone_integer(cells).value_or(0);
    if (is_data_row(row, from_comment ? std::nullopt : header)) {
      if (from_comment && header->width != cells.size()) header.reset();
      Layout layout = header ? *header : unnamed_layout(reader, cells);
      layout.width = header ? std::max(header->width, cells.size()) : cells.size();
      layout.count = count;
      if (header && cells.size() > header->width) {
        reader.fail("the row has {} values, but the header names {}", cells.size(), header->width);
      }
      return layout;
    }
    if (const auto found = read_header(reader, cells)) {
      header = found;
      from_comment = false;
    }
  }
  fail("{}: no rows of numbers; expected x, y, z and perhaps q", reader.name());
}

bool is_total(std::string_view label) {
  return label == "total" || label == "totals" || label == "sum";
}

void read_row(const LineReader& reader, const Layout& layout, const TableRow& row,
              DecimalMarks& marks, Atoms& atoms) {
  const Cells& cells = row.cells();
  // Where separators mark every cell, the last ones may be empty if nothing needs them.
  const bool may_be_short = layout.named && row.separated();
  if (cells.size() > layout.width || (cells.size() < layout.width && !may_be_short)) {
    reader.fail("the row has {}, but the table has {} columns", counted(cells.size(), "value"),
                layout.width);
  }
  if (layout.symbols && is_numeric(cells[0])) {
    reader.fail("the row starts with a number, but the first row starts with text");
  }
  if (cells[0].size() >= 3 && is_letter(cells[0][0]) && is_total(lower(cells[0])))
    reader.fail("the row is called {}, so it is no atom or point; remove it", quote(cells[0]));
  for (const std::size_t column : layout.column) {
    if (column < cells.size()) marks.check(reader, row.written(column));
  }
  const auto cell = [&](int what) {
    return layout.column[what] < cells.size() ? cells[layout.column[what]] : "";
  };
  check_atom_count(reader, atoms.positions.size() + 1);
  atoms.positions.push_back(read_position(reader, cell(0), cell(1), cell(2)));
  if (layout.has_charges()) atoms.charges.push_back(read_charge(reader, cell(3)));
}

// `lines` stands at the first row of numbers.
Atoms read_rows(TableLines& lines, const Layout& layout, Observer& observer) {
  const LineReader& reader = lines.reader;
  const TableRow& row = lines.row;
  Atoms atoms;
  DecimalMarks marks;
  do {
    if (std::ssize(atoms.positions) == layout.count && lone_integer(row.cells())) {
      observer.warn(reader.place().text() +
                    ": the file has several frames; using the first. For all of them, convert it "
                    "to DCD or XTC");
      break;
    }
    if (!row.cells().empty()) read_row(reader, layout, row, marks, atoms);
  } while (lines.next());
  if (layout.symbols && std::ssize(atoms.positions) < layout.count) {
    reader.fail("the header claims {}, but the file has {}", counted(layout.count, "atom"),
                atoms.positions.size());
  }
  return atoms;
}

void warn_of_fourth_column(const std::string& file, std::string_view advice, Observer& observer) {
  observer.warn(
      fmt::format("{}: taking the first three of its four columns of numbers as x, y and z, and "
                  "ignoring the last; {}",
                  file, advice));
}

}  // namespace

bool text_table_has_charges(LineReader& reader) {
  TableLines lines{reader};
  return find_layout(lines).has_charges();
}

Atoms read_text_table(LineReader& reader, Observer& observer) {
  TableLines lines{reader};
  return read_rows(lines, find_layout(lines), observer);
}

std::vector<Vec3> read_text_points(LineReader& reader, Observer& observer) {
  TableLines lines{reader};
  const Layout layout = find_layout(lines);
  if (layout.has_charges() && !layout.named) {
    warn_of_fourth_column(reader.name(), "a header can name the columns", observer);
  }
  return read_rows(lines, layout, observer).positions;
}

std::vector<Vec3> read_npy_points(const Path& path, Observer& observer) {
  Atoms atoms = read_npy_table(path);
  if (!atoms.charges.empty()) {
    warn_of_fourth_column(path.string(), "points have shape (N, 3)", observer);
  }
  return std::move(atoms.positions);
}

Atoms read_npy_table(const Path& path) {
  const std::vector<std::size_t> shape = read_npy_shape(path);
  if (shape.size() != 2 || (shape[1] != 3 && shape[1] != 4) || shape[0] == 0 ||
      shape[0] > limits::kAtoms) {
    fail(
        "{}: expected an array of shape (N, 4) for x, y, z, q or (N, 3) for x, y, z, with N from 1 "
        "to {}",
        path.string(), limits::kAtoms);
  }
  const NpyArray array = read_npy(path);
  Atoms atoms;
  for (std::size_t at = 0; at < array.values.size(); at += shape[1]) {
    const double* row = &array.values[at];
    for (std::size_t i = 0; i < shape[1]; ++i) {
      const double limit = i < 3 ? limits::kCoordinate : limits::kCharge;
      if (std::abs(row[i]) <= limit) continue;
      fail("{}: element [{}, {}] is {:g}, which is not within {:g} of zero", path.string(),
           at / shape[1], i, row[i], limit);
    }
    atoms.positions.push_back({row[0], row[1], row[2]});
    if (shape[1] == 4) atoms.charges.push_back(row[3]);
  }
  return atoms;
}

}  // namespace darkfield
