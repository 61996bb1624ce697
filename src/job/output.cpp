#include "job/output.hpp"

#include <optional>

#include "base/text.hpp"

namespace darkfield {
namespace {

struct Placeholder {
  std::size_t at;
  std::size_t length;
  int width;
};

// "%d", or "%0Nd" with one digit N. Any other percent sign is part of the name.
std::optional<Placeholder> find_placeholder(std::string_view name) {
  for (std::size_t at = name.find('%'); at != std::string_view::npos; at = name.find('%', at + 1)) {
    const std::string_view rest = name.substr(at + 1);
    if (rest.starts_with('d')) return Placeholder{at, 2, 1};
    if (rest.size() >= 3 && rest[0] == '0' && is_digit(rest[1]) && rest[2] == 'd') {
      return Placeholder{at, 4, std::max(rest[1] - '0', 1)};
    }
  }
  return std::nullopt;
}

}  // namespace

Output parse_output(std::string_view argument) {
  constexpr std::string_view kDeviation = "std:";
  Output output;
  output.deviation = argument.starts_with(kDeviation);
  output.path = argument.substr(output.deviation ? kDeviation.size() : 0);
  for (const std::string_view table : {"mean:", "series:", "residues:", "forces:"}) {
    if (!argument.starts_with(table)) continue;
    output.table = table;
    output.path = argument.substr(table.size());
  }
  output.each_frame = find_placeholder(output.path.filename().string()).has_value();
  output.each_input = output.path.filename().string().find("%s") != std::string::npos;
  if (output.deviation && output.each_frame) {
    fail<UsageError>("{}: the standard deviation is one file, not one for each frame", argument);
  }
  return output;
}

Path frame_path(const Output& output, std::size_t frame) {
  std::string name = output.path.filename().string();
  if (const auto place = find_placeholder(name)) {
    name.replace(place->at, place->length, fmt::format("{:0{}}", frame, place->width));
  }
  return output.path.parent_path() / name;
}

}  // namespace darkfield
