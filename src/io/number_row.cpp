#include "io/number_row.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "io/number_text.hpp"

namespace darkfield {

const std::vector<std::string_view>& NumberRow::split(std::string_view line) {
  const auto is_mark = [](char c) {
    return (c >= '!' && c <= '#') || c == ',' || c == ';' || c == kTypographicMinus[0];
  };
  marked_ = std::any_of(line.begin(), line.end(), is_mark);
  if (marked_) {
    // Within a word, as in a spreadsheet's #DIV/0!, it is no comment.
    row_.split(trim(line).starts_with('!') ? "" : line.substr(0, line.find(" !")));
    return row_.cells();
  }
  words_.clear();
  for (line = trim(line); !line.empty();) words_.push_back(take_number(line));
  return words_;
}

}  // namespace darkfield
