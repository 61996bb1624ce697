// Splits one line of a text table into cells, as programs and spreadsheets write it.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/input_file.hpp"

namespace darkfield {

// U+2212, which word processors and some spreadsheets substitute for a hyphen.
inline constexpr std::string_view kTypographicMinus = "−";

using Cells = std::span<const std::string_view>;

// A # or ! starts a comment, except in spreadsheet error values such as "#N/A" and "#DIV/0!".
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

  // The cells with decimal commas and typographic minus signs normalised. These views and those of
  // `written` are valid while the line is, until the next `split`.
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

// Whether a number has the form of "1,234" or "-12.345".
bool may_group_thousands(std::string_view number);

// Detects thousands separators in a table. A point or comma is a decimal mark, unless it could
// group thousands and the table also uses the other mark.
class DecimalMarks {
 public:
  // Calls where.fail, of a Place or LineReader, if `number` makes the table ambiguous.
  template <class Where>
  void check(const Where& where, std::string_view number) {
    if (const auto doubt = note(number)) where.fail("{}", *doubt);
  }

 private:
  std::optional<std::string> note(std::string_view number);

  // For the point and for the comma: the first number with it, and the first that may be grouped.
  std::array<std::string, 2> first_, grouped_;
};

// `text` quoted where CSV needs it, and escaped against formula injection in a spreadsheet.
std::string csv_cell(std::string_view text);

// A line of a CSV: `start`, and then the cells.
std::string csv_line(std::string start, std::span<const std::string> names);
std::string csv_line(std::string start, std::span<const double> numbers);

}  // namespace darkfield
