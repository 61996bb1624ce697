// Makes a compiler's log point at our files.
#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "device/opencl/driver_data.hpp"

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
  std::size_t at = 0;
  while ((at = log.find(kJoined, at)) != std::string::npos) {
    const std::size_t digits = at + kJoined.size();
    const std::size_t end = std::min(log.find_first_not_of("0123456789", digits), log.size());
    const auto number = parse_integer(std::string_view(log).substr(digits, end - digits));
    const std::string origin = number ? origin_of(source, *number) : log.substr(at, end - at);
    log.replace(at, end - at, origin);
    at += origin.size();
  }
  return log;
}

}  // namespace darkfield::opencl
