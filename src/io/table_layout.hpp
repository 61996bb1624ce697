// Which columns of a text table hold x, y, z and q.
#pragma once

#include <array>
#include <optional>

#include "io/table_row.hpp"

namespace darkfield {

using Cells = std::vector<std::string_view>;

// A table's lines, one at a time.
struct TableLines {
  LineReader& reader;
  TableRow row = {};
  std::string joined = {};
  std::string_view line = {};
  std::vector<std::string> doubts = {};  // forms that may mean something else, as warnings
  bool skipped_a_row = false;

  bool next();
  void doubt(std::string_view cause) {
    doubts.push_back(fmt::format("{}: {}", reader.place().text(), cause));
  }
};

struct TableLayout {
  static constexpr std::size_t kAbsent = std::string_view::npos;

  std::array<std::size_t, 4> column{kAbsent, kAbsent, kAbsent, kAbsent};  // of x, y, z and q
  std::size_t width = 0;   // of the first row of numbers
  bool named = false;      // by a header
  bool symbols = false;    // rows start with an element, as in an XYZ file
  std::int64_t count = 0;  // a lone number above the rows, as starts each frame of an XYZ file

  bool has_charges() const { return column[3] != kAbsent; }
};

// Passes titles, comments and the header, and stops at the first row of numbers.
TableLayout find_layout(TableLines& lines);

// If the present line is a header, what seemed the first row was a title with numbers in it. Then
// this goes on from the header as `find_layout` does.
std::optional<TableLayout> find_later_layout(TableLines& lines);

bool is_numeric(std::string_view cell);
std::optional<std::int64_t> lone_integer(const Cells& cells);

}  // namespace darkfield
