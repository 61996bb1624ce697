// Telling a decimal mark from one that groups thousands.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>

namespace darkfield {

// Whether a number has the form of "1,234" or "-12.345".
bool may_group_thousands(std::string_view number);

// Watches the numbers of one table. Either mark is decimal, unless the table also has the other.
class DecimalMarks {
 public:
  // `where` is a Place or a LineReader, which fails if `number`, as written, raises the doubt.
  template <class Where>
  void check(const Where& where, std::string_view number) {
    if (const auto doubt = note(number)) where.fail("{}", *doubt);
  }

 private:
  std::optional<std::string> note(std::string_view number);

  // For the point and for the comma: the first number with it, and the first that may be grouped.
  std::array<std::string, 2> first_, grouped_;
};

}  // namespace darkfield
