#include "io/text/decimal_marks.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"

namespace darkfield {

bool may_group_thousands(std::string_view number) {
  number = {std::ranges::find_if(number, is_digit), number.end()};
  if (number.size() < 5 || number.size() > 7 || number[0] == '0') return false;
  const char mark = number[number.size() - 4];
  return (mark == '.' || mark == ',') &&
         std::ranges::count_if(number, is_digit) + 1 == std::ssize(number);
}

std::optional<std::string> DecimalMarks::note(std::string_view number) {
  const auto at = std::ranges::find_if(number, [](char c) { return c == '.' || c == ','; });
  if (at == number.end()) return std::nullopt;
  const std::size_t mark = *at == ',' ? 1 : 0;
  if (!grouped_[mark].empty()) return std::nullopt;  // this number adds nothing
  if (first_[mark].empty()) first_[mark] = number;
  if (may_group_thousands(number)) grouped_[mark] = number;
  for (const std::size_t doubted : {mark, 1 - mark}) {
    if (grouped_[doubted].empty() || first_[1 - doubted].empty()) continue;
    return fmt::format(
        "the table has both {} and {}, so one mark may group thousands; write every number with a "
        "decimal point and no grouping",
        quote(grouped_[doubted]), quote(first_[1 - doubted]));
  }
  return std::nullopt;
}

}  // namespace darkfield
