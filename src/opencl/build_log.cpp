#include "opencl/build_log.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace darkfield::opencl {
namespace {

// The file and line that line `number` of `source` stands for, by its #line marks.
std::string origin_of(std::string_view source, std::int64_t number) {
  constexpr std::string_view kMark = "#line 1 \"";
  std::string_view file = "source";
  std::int64_t line = 0, mark = 0;
  for (const std::string_view text : split(source, '\n')) {
    if (++line >= number) break;
    if (!text.starts_with(kMark)) continue;
    file = text.substr(kMark.size(), text.size() - kMark.size() - 1);
    mark = line;
  }
  return fmt::format("{}:{}", file, number - mark);
}

}  // namespace

std::string with_origins(std::string log, std::string_view source) {
  constexpr std::string_view kJoined = "<kernel>:";
  for (std::size_t at = log.find(kJoined); at != std::string::npos;
       at = log.find(kJoined, at + 1)) {
    const std::size_t digits = at + kJoined.size();
    const std::size_t end = std::min(log.find_first_not_of("0123456789", digits), log.size());
    if (const auto number = parse_integer(std::string_view(log).substr(digits, end - digits))) {
      log.replace(at, end - at, origin_of(source, *number));
    }
  }
  return log;
}

}  // namespace darkfield::opencl
