#include "io/sample_table.hpp"

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "base/written_path.hpp"
#include "io/decimal_marks.hpp"
#include "io/table_row.hpp"

namespace darkfield {
namespace {

using CsvCells = std::vector<std::string>;

// After another separator too, so that trying a wrong one does not look inside a cell.
bool may_open_quote(std::string_view before) {
  return before.empty() || before.ends_with(',') || before.ends_with(';');
}

CsvCells split_cells(std::string_view line, char separator) {
  CsvCells cells(1);
  bool quoted = false;
  for (std::size_t at = 0; at < line.size(); ++at) {
    const char c = line[at];
    if (c == '"' && quoted && line.substr(at).starts_with("\"\"")) {
      cells.back() += line[at++];
    } else if (c == '"' && (quoted || may_open_quote(trim(cells.back())))) {
      quoted = !quoted;
    } else if (c != separator || quoted) {
      cells.back() += c;
    } else if (separator != ' ' || !cells.back().empty()) {
      cells.emplace_back();
    }
  }
  for (std::string& cell : cells) cell = std::string(trim(cell));
  while (!cells.empty() && cells.back().empty()) cells.pop_back();
  return cells;
}

// Commas come late, since beside semicolons or tabs they are decimal. Blanks count only before a
// number, since a lone file's name may have them.
char find_separator(const std::vector<std::pair<std::string, Place>>& lines) {
  for (const char separator : {';', '\t', ',', ' '}) {
    std::size_t split = 0;
    for (const auto& [line, place] : lines) {
      const CsvCells cells = split_cells(line, separator);
      const bool pads = separator == '\t' && cells.size() > 1 &&
                        (cells[0].ends_with(',') || cells[1].starts_with(','));
      split += cells.size() > 1 && !pads && (separator != ' ' || parse_cell(cells.back())) ? 1 : 0;
    }
    if (2 * split >= lines.size()) return separator;
  }
  return ',';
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

bool is_file_heading(const std::string& cell) {
  return is_among(lower(cell), "file files filename file_name path image");
}
bool names_file_column(const CsvCells& cells) {
  return std::ranges::any_of(cells, is_file_heading);
}

void read_header(const CsvCells& cells, CsvColumns& columns) {
  columns = {0, {}, cells.size(), names_file_column(cells)};
  for (std::size_t i = cells.size(); i-- > 0;) {
    if (is_file_heading(cells[i])) columns.file = i;
    if (lower(cells[i]).starts_with("target") || is_among(lower(cells[i]), "label class"))
      columns.targets.insert(columns.targets.begin(), i);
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
  SampleTable(const Path& path, char separator)
      : folders_{path.parent_path(), Path()}, separator_(separator) {}

  void add(std::string_view line, const Place& place) {
    CsvCells cells = split_cells(line, separator_);
    const std::string name = columns_.file < cells.size() ? cells[columns_.file] : "";
    const auto file = name.empty() ? std::nullopt : find_written_path(name, folders_);
    std::error_code ignored;
    if (file && !std::filesystem::is_directory(*file, ignored)) {
      rows.push_back({*file, targets(std::move(cells), place), place});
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
      if (separator_ == ',' && cell.find(',') != std::string::npos && may_group_thousands(cell))
        place.fail("the comma of {} may be decimal or group thousands; use a point", quote(cell));
      marks_.check(place, cell);
    }
    return chosen;
  }

  std::array<Path, 2> folders_;
  char separator_;
  CsvColumns columns_;
  DecimalMarks marks_;
  std::size_t titles_ = 0;
};

}  // namespace

bool is_sample_table(const Path& path) {
  return format_extension(path) == ".csv" || format_extension(path) == ".tsv";
}

std::vector<SampleRow> read_sample_table(const Path& path) {
  constexpr std::size_t kSurveyed = 1000;  // lines that settle the separator
  LineReader reader(path);
  std::string joined;
  std::string_view line;
  const auto is_comment = [&] {
    const std::array<Path, 2> folders{path.parent_path(), Path()};
    return starts_comment(line) &&
           !find_written_path(trim(line.substr(0, line.find_first_of(",;\t"))), folders);
  };
  const auto next = [&] {
    while (next_table_line(reader, joined, line)) {
      if (line.find_first_not_of(",;\t ") != std::string_view::npos && !is_comment()) return true;
    }
    return false;
  };
  std::vector<std::pair<std::string, Place>> first;
  while (first.size() < kSurveyed && next()) first.emplace_back(line, reader.place());
  SampleTable table(path, find_separator(first));
  for (const auto& [text, place] : first) table.add(text, place);
  while (next()) table.add(line, reader.place());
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
