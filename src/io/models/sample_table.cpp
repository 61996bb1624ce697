#include "io/models/sample_table.hpp"

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "base/written_path.hpp"
#include "io/text/table_header.hpp"

namespace darkfield {
namespace {

using CsvCells = std::vector<std::string>;

// The cells as written, with doubled quotes unescaped.
CsvCells text_cells(const TableRow& row) {
  CsvCells cells(row.written().begin(), row.written().end());
  for (std::string& cell : cells) {
    for (std::size_t at = 0; (at = cell.find("\"\"", at)) != std::string::npos;)
      cell.erase(++at, 1);
  }
  return cells;
}

// Whether a cell ends like the name of a file, which a title or a heading does not.
bool looks_like_file(const std::string& cell) {
  return is_among(format_extension(cell),
                  ".mol2 .pqr .pdbqt .pdb .sdf .xyz .xyzq .npy .jpg .jpeg .png .bmp");
}

struct CsvColumns {
  std::size_t file = 0;
  std::vector<std::size_t> targets;  // empty for all the others
  std::size_t count = 0;
  bool named = false;  // a header has named the files' column, so no title can follow
};

bool names_file_column(const CsvCells& cells) {
  return std::ranges::count(cells, Heading::file, column_named) > 0;
}

void read_header(const CsvCells& cells, CsvColumns& columns) {
  columns = {.targets = {}, .count = cells.size(), .named = names_file_column(cells)};
  for (std::size_t i = cells.size(); i-- > 0;) {
    if (column_named(cells[i]) == Heading::file) columns.file = i;
    if (column_named(cells[i]) == Heading::target)
      columns.targets.insert(columns.targets.begin(), i);
  }
  // pandas and R write a row index under an empty heading; it is not a target.
  if (!columns.named || !columns.targets.empty() || !cells[0].empty()) return;
  for (std::size_t i = 1; i < cells.size(); ++i) {
    if (i != columns.file) columns.targets.push_back(i);
  }
}

// Such as ",(kcal/mol)" under the header.
bool is_row_of_units(const CsvCells& cells) {
  return std::ranges::all_of(cells, [](const std::string& cell) {
    return cell.empty() || cell == "-" || cell.find_first_of("([") == 0 ||
           cell.find('/') != std::string::npos;
  });
}

class SampleTable {
 public:
  explicit SampleTable(const Path& path) : folders_{path.parent_path(), Path()} {}

  void add(std::string_view line, const Place& place) {
    if (line.find_first_not_of(",;\t ") == std::string_view::npos) return;
    if (line[0] == '#' && starts_comment(line) &&
        !find_written_path(trim(line.substr(0, line.find_first_of(",;\t"))), folders_)) {
      return;
    }
    row_.split(line, separator_);
    if (separator_ == 0 && row_.separator() == '\t') row_.split(line, '\t');
    CsvCells cells = text_cells(row_);
    // Blanks separate only before a number, since a file's name may have them.
    if (row_.separator() == ' ' && cells.size() > 1 && !parse_cell(cells.back()) &&
        !names_file_column(cells)) {
      cells = {std::string(trim(line))};
    }
    const std::string name = columns_.file < cells.size() ? cells[columns_.file] : "";
    const auto file = name.empty() ? std::nullopt : find_written_path(name, folders_);
    if (file && !is_folder(*file)) {
      rows.push_back({*file, targets(std::move(cells), place), place});
      if (separator_ == 0) separator_ = row_.separator();
    } else {
      add_title(cells, name, place);
    }
  }

  std::vector<SampleRow> rows;

 private:
  // `name` is the cell that would have named a file.
  void add_title(const CsvCells& cells, const std::string& name, const Place& place) {
    constexpr std::size_t kMostTitles = 200;
    const bool may_be_title = rows.empty() && ++titles_ <= kMostTitles;
    if (may_be_title && columns_.named && name.empty() && is_row_of_units(cells)) return;
    const bool is_data = cells.size() > 1 && columns_.file < cells.size() &&
                         (parse_cell(cells.back()) || looks_like_file(name)) &&
                         !names_file_column(cells);
    if (!may_be_title || columns_.named || is_data ||
        (looks_like_file(name) && name.find(' ') == std::string::npos))
      place.fail("cannot find the file {} from this table's folder or the working directory",
                 quote(name));
    read_header(cells, columns_);
    if (columns_.named) separator_ = row_.separator();
  }

  CsvCells targets(CsvCells cells, const Place& place) {
    CsvCells chosen;
    for (const std::size_t column : columns_.targets)
      chosen.push_back(column < cells.size() ? cells[column] : "");
    // An unquoted decimal comma makes one cell too many.
    if (!columns_.targets.empty() && cells.size() > columns_.count)
      place.fail("this row has {} cells, and the header {}", cells.size(), columns_.count);
    cells.erase(cells.begin() + static_cast<std::ptrdiff_t>(columns_.file));
    if (columns_.targets.empty()) chosen = std::move(cells);
    for (const std::string& cell : chosen) {
      if (!parse_cell(cell)) continue;
      if (row_.separator() == ',' && cell.find(',') != std::string::npos &&
          may_group_thousands(cell))
        place.fail("the comma of {} may be decimal or group thousands; use a point", quote(cell));
      marks_.check(place, cell);
    }
    return chosen;
  }

  std::array<Path, 2> folders_;
  TableRow row_;
  char separator_ = 0;  // of the header or the first row
  CsvColumns columns_;
  DecimalMarks marks_;
  std::size_t titles_ = 0;
};

}  // namespace

bool is_sample_table(const Path& path) {
  return is_among(format_extension(path), ".csv .tsv");
}

std::vector<SampleRow> read_sample_table(const Path& path) {
  LineReader reader(path);
  SampleTable table(path);
  std::string joined;
  for (std::string_view line; next_table_line(reader, joined, line);)
    table.add(line, reader.place());
  if (table.rows.empty())
    fail("{}: no row names a file that is there; write FILE,TARGET on each", reader.name());
  return std::move(table.rows);
}

std::optional<double> parse_cell(std::string cell) {
  if (cell.starts_with(kTypographicMinus)) cell.replace(0, kTypographicMinus.size(), "-");
  std::ranges::replace(cell, ',', '.');
  return parse_real(cell);
}

}  // namespace darkfield
