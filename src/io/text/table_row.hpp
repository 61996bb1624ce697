// One line of a table, as programs and spreadsheets write it. Every table is split here.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/input_file.hpp"

namespace darkfield {

// What word processors and some spreadsheets put for a hyphen.
inline constexpr std::string_view kTypographicMinus = "−";

using Cells = std::span<const std::string_view>;

// A # or ! does, but not in "#N/A", "#DIV/0!" and the like, which a spreadsheet writes for a cell
// that it cannot compute.
bool starts_comment(std::string_view text);
// The line up to a comment, which starts the line or follows a blank.
std::string_view before_comment(std::string_view line);

// As LineReader::next, but goes on to the end of a quoted cell that has line breaks. Such a row is
// kept in `joined`.
bool next_table_line(LineReader& reader, std::string& joined, std::string_view& line);

// Cells are separated by semicolons, tabs, commas or blanks, and may be in double quotes. Between
// blanks, numbers may touch, as in Fortran's "1.5E-05-2.5E-05".
class TableRow {
 public:
  // Returns the cells, without the empty ones at the end. The header's separator, if given, is
  // used wherever the line has it.
  Cells split(std::string_view line, char header_separator = 0);

  // With a point for a decimal comma, and a hyphen for a typographic minus. Both kinds of cell are
  // valid while the line is, until the next `split`.
  Cells cells() const { return respelt_.empty() ? written_ : cells_; }
  // As the line spells them, without the outer quotes.
  Cells written() const { return written_; }
  char separator() const { return separator_; }  // ' ' for blanks

 private:
  void respell(std::string_view line);

  std::vector<std::string_view> written_, cells_;
  std::string respelt_;
  char separator_ = ' ';
};

// Quoted where CSV needs it, and kept from running as a formula in a spreadsheet.
std::string csv_cell(std::string_view text);

}  // namespace darkfield
