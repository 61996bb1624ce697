// Tables, JSON and the profile, as text.
#include <fmt/core.h>

#include <algorithm>

#include "base/readable.hpp"
#include "base/text.hpp"
#include "cli/commands.hpp"

namespace darkfield::cli {
namespace {

constexpr std::array kKindNames{"plan", "setup", "layer", "kernel", "transfer", "write"};

// In UTF-8 code points.
std::size_t width_of(std::string_view text) {
  return std::ranges::count_if(text, [](char c) { return (c & 0xC0) != 0x80; });
}

std::vector<Profile::Row> by_kind(const Profile& profile) {
  std::vector<Profile::Row> rows = profile.rows();
  std::ranges::stable_sort(rows, {}, &Profile::Row::kind);
  return rows;
}

}  // namespace

std::string format_table(const Table& rows, std::string_view alignment) {
  std::vector<std::size_t> widths(alignment.size());
  for (const auto& row : rows) {
    for (std::size_t c = 0; c < row.size(); ++c) widths[c] = std::max(widths[c], width_of(row[c]));
  }
  std::string text;
  for (const auto& row : rows) {
    for (std::size_t c = 0; c < row.size(); ++c) {
      const std::string padding(widths[c] - width_of(row[c]), ' ');
      const std::string cell = printable(row[c]);
      text += (alignment[c] == '>' ? padding + cell : cell + padding) + "  ";
    }
    text.erase(text.find_last_not_of(' ') + 1);
    text += '\n';
  }
  return text;
}

void print_json(const Json& json) {
  fmt::print("{}", json_line(json));
}

std::string format_profile(const Profile& profile) {
  Table table{{"profile", "", "calls", "time", "size", "rate"}};
  for (const Profile::Row& row : by_kind(profile)) {
    table.push_back({kKindNames.at(static_cast<std::size_t>(row.kind)), row.name,
                     readable_count(row.calls), readable_seconds(row.seconds)});
    if (row.bytes == 0) continue;
    const auto bytes = static_cast<double>(row.bytes);
    table.back().push_back(readable_bytes(bytes));
    table.back().push_back(readable_bytes(bytes / row.seconds) + "/s");
  }
  return format_table(table, "<<>>>>");
}

Json profile_json(const Profile& profile) {
  Json rows = Json::array();
  for (const Profile::Row& row : by_kind(profile)) {
    rows.push_back({{"kind", kKindNames.at(static_cast<std::size_t>(row.kind))},
                    {"name", row.name},
                    {"calls", row.calls},
                    {"seconds", row.seconds},
                    {"bytes", row.bytes}});
  }
  return rows;
}

}  // namespace darkfield::cli
