// Tables, JSON and the profile, as text.
#pragma once

#include <string>
#include <vector>

#include "base/profile.hpp"
#include "job/report.hpp"

namespace darkfield::cli {

using Table = std::vector<std::vector<std::string>>;

// `alignment` has '<' or '>' for each column.
std::string format_table(const Table& rows, std::string_view alignment);

void print_json(const Json& json);

std::string format_profile(const Profile& profile);
Json profile_json(const Profile& profile);

}  // namespace darkfield::cli
