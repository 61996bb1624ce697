#include "io/atom_table.hpp"

#include <cmath>

#include "base/limits.hpp"
#include "base/readable.hpp"
#include "base/text.hpp"
#include "io/atom_record.hpp"
#include "io/decimal_marks.hpp"
#include "io/npy.hpp"
#include "io/table_layout.hpp"

namespace darkfield {
namespace {

bool is_total(std::string_view label) {
  return label == "total" || label == "totals" || label == "sum";
}

void read_row(const LineReader& reader, const TableLayout& layout, const TableRow& row,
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

// Whether the last row holds the sums or the means of the others, whatever it is called.
bool ends_in_summary(const Atoms& atoms) {
  const std::size_t last = atoms.positions.size() - 1;
  const auto value = [&](std::size_t row, std::size_t what) {
    return what < 3 ? atoms.positions[row][what] : atoms.charges[row];
  };
  bool sums = last >= 2, means = sums, all_zero = true;
  for (std::size_t what = 0; what < (atoms.charges.empty() ? 3 : 4) && (sums || means); ++what) {
    double sum = 0;
    for (std::size_t row = 0; row < last; ++row) sum += value(row, what);
    const double given = value(last, what), slack = 0.006 + 1e-4 * std::abs(given);
    sums = sums && std::abs(given - sum) < slack;
    means = means && std::abs(given - sum / static_cast<double>(last)) < slack;
    all_zero = all_zero && given == 0;
  }
  return (sums || means) && !all_zero;
}

// `lines` stands at the first row of numbers.
Atoms read_rows(TableLines& lines, TableLayout layout, Observer& observer) {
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
    if (layout.symbols && atoms.positions.size() == 1) {
      if (const auto later = find_later_layout(lines))
        std::tie(layout, atoms) = std::pair(*later, Atoms());
    }
    if (!row.cells().empty()) read_row(reader, layout, row, marks, atoms);
  } while (lines.next());
  const bool has_labels = layout.width > (layout.has_charges() ? 4 : 3) && layout.count == 0;
  if (has_labels && ends_in_summary(atoms))
    lines.doubt("the last row holds the sums or means of the others; remove it if it is not data");
  for (const std::string& doubt : lines.doubts) observer.warn(doubt);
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
  const TableLayout layout = find_layout(lines);
  while (layout.symbols && lines.next()) {
    if (!lines.row.cells().empty()) return find_later_layout(lines).value_or(layout).has_charges();
  }
  return layout.has_charges();
}

Atoms read_text_table(LineReader& reader, Observer& observer) {
  TableLines lines{reader};
  return read_rows(lines, find_layout(lines), observer);
}

std::vector<Vec3> read_text_points(LineReader& reader, Observer& observer) {
  TableLines lines{reader};
  const TableLayout layout = find_layout(lines);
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
