// One line of a table of numbers, as programs and spreadsheets write it.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/input_file.hpp"

namespace darkfield {

// What word processors and some spreadsheets put for a hyphen.
inline constexpr std::string_view kTypographicMinus = "−";

// A # does, but not in "#N/A", "#DIV/0!" and the like, which a spreadsheet writes for a cell that
// it cannot compute.
bool starts_comment(std::string_view text);

// As LineReader::next, but goes on to the end of a quoted cell that has line breaks. Such a row is
// kept in `joined`.
bool next_table_line(LineReader& reader, std::string& joined, std::string_view& line);

// Cells are separated by semicolons, commas, tabs or blanks, and may be in double quotes. Where
// commas do not separate, they are decimal commas and become points.
class TableRow {
 public:
  // Drops a comment after # and empty cells at the end.
  void split(std::string_view line);

  // Valid until the next `split`.
  const std::vector<std::string_view>& cells() const { return cells_; }
  // A cell with its own decimal mark. Valid while the line is.
  std::string_view written(std::size_t cell) const {
    return line_.substr(cells_[cell].data() - text_.data(), cells_[cell].size());
  }
  // False if only blanks stood between the cells.
  bool separated() const { return separator_ != ' '; }

 private:
  std::string_view line_;
  std::string text_;
  std::vector<std::string_view> cells_;
  char separator_ = ' ';
};

// Quoted where CSV needs it, and kept from running as a formula in a spreadsheet.
std::string csv_cell(std::string_view text);

}  // namespace darkfield
