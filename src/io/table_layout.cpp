#include "io/table_layout.hpp"

#include <algorithm>

#include "base/readable.hpp"
#include "base/text.hpp"

namespace darkfield {
namespace {

constexpr std::size_t kAbsent = TableLayout::kAbsent;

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

std::optional<TableLayout> read_header(const LineReader& reader, const Cells& cells) {
  TableLayout layout;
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

TableLayout unnamed_layout(const LineReader& reader, const Cells& cells) {
  TableLayout layout;
  layout.symbols = !cells[0].empty() && is_letter(cells[0][0]) && !is_numeric(cells[0]);
  const std::size_t first = layout.symbols ? 1 : 0, numbers = cells.size() - first;
  if (numbers != 3 && numbers != 4) {
    reader.fail("the row has {}; expected x, y, z and perhaps q, or a header that names them",
                counted(numbers, "value"));
  }
  for (std::size_t i = 0; i < numbers; ++i) layout.column[i] = first + i;
  return layout;
}

// A row with a spoilt cell or two is no title, and must reach the code that refuses it.
bool is_data_row(const TableRow& row, const std::optional<TableLayout>& header) {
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

// Of a title, or a row of units.
void check_units(TableLines& lines) {
  const Cells& cells = lines.row.cells();
  const auto is_unit = [](std::string_view cell) {
    return is_among(lower(cell), "nm (nm) [nm] pm (pm) [pm] bohr (bohr) [bohr]");
  };
  if (std::ranges::count_if(cells, is_unit) >= 3) {
    lines.reader.fail("the row of units has {}, but coordinates must be in Å",
                      quote(*std::ranges::find_if(cells, is_unit)));
  }
  const std::string title = lower(lines.line);
  if (title.find("in nm") != kAbsent || title.find("in bohr") != kAbsent)
    lines.doubt("the title speaks of another unit, but coordinates are taken to be in Å");
}

// `title` stands above the first row of numbers, which is the present line.
void doubt_unnamed_columns(TableLines& lines, const TableLayout& layout, std::string_view title) {
  if (const std::string_view line = trim(lines.line); line == "0,1,2,3" || line == "0,1,2") {
    lines.doubt("this row is taken as data; if it is pandas's header, write header=False");
  }
  TableRow above;
  above.split(title);
  if (!above.separated() || above.cells().size() != layout.width) return;
  for (std::size_t at = 0; at < layout.width; ++at) {
    const std::size_t what = meaning(lower(above.cells()[at]));
    if (what != kAbsent && layout.column.at(what) != at) {
      lines.reader.fail("the header above has {}, but does not name all of x, y and z",
                        quote(above.cells()[at]));
    }
  }
  lines.doubt("the header above does not name x, y and z, so the columns are taken in that order");
}

TableLayout layout_after(TableLines& lines, std::optional<TableLayout> header) {
  const LineReader& reader = lines.reader;
  TableRow& row = lines.row;
  std::string title;  // the last that is not blank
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
      TableLayout layout = header ? *header : unnamed_layout(reader, cells);
      layout.width = header ? std::max(header->width, cells.size()) : cells.size();
      layout.count = count;
      if (!header && row.separated()) doubt_unnamed_columns(lines, layout, title);
      if (header && cells.size() > header->width) {
        reader.fail("the row has {} values, but the header names {}", cells.size(), header->width);
      }
      return layout;
    }
    if (const auto found = read_header(reader, cells)) {
      header = found;
      from_comment = false;
    } else if (!cells.empty()) {
      check_units(lines);
      title = lines.line;
    }
  }
  fail("{}: no rows of numbers; expected x, y, z and perhaps q", reader.name());
}

}  // namespace

bool is_numeric(std::string_view cell) {
  return parse_real(cell) || lower(cell) == "nan" || lower(cell) == "inf";
}

std::optional<std::int64_t> lone_integer(const Cells& cells) {
  return cells.size() == 1 ? parse_integer(cells[0]) : std::nullopt;
}

bool TableLines::next() {
  if (!next_table_line(reader, joined, line)) return false;
  if (!skipped_a_row && line.size() > 1 && starts_comment(line) && !is_blank(line[1])) {
    row.split(line.substr(1));
    skipped_a_row = row.separated() && std::ranges::count_if(row.cells(), is_numeric) >= 3;
    if (skipped_a_row)
      doubt("rows that start with # are skipped; if this one is data, quote its first cell");
  }
  row.split(line);
  return true;
}

TableLayout find_layout(TableLines& lines) {
  return layout_after(lines, std::nullopt);
}

std::optional<TableLayout> find_later_layout(TableLines& lines) {
  if (is_data_row(lines.row, std::nullopt)) return std::nullopt;
  const std::optional<TableLayout> header = read_header(lines.reader, lines.row.cells());
  return header ? std::optional(layout_after(lines, header)) : std::nullopt;
}

}  // namespace darkfield
