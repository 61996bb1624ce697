// One line of numbers, from Fortran's columns or from a spreadsheet.
#pragma once

#include <string_view>
#include <vector>

#include "io/table_row.hpp"

namespace darkfield {

// As TableRow, and numbers may touch, as in "1.5E-05-2.5E-05". A ! also starts a comment.
class NumberRow {
 public:
  // Valid while `line` is, until the next call.
  const std::vector<std::string_view>& split(std::string_view line);
  // As TableRow::written.
  std::string_view written(std::size_t cell) const {
    return marked_ ? row_.written(cell) : words_[cell];
  }

 private:
  bool marked_ = false;  // the line went through `row_`
  TableRow row_;
  std::vector<std::string_view> words_;
};

}  // namespace darkfield
