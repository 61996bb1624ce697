// The commands, and what they share. Each returns the exit status.
#pragma once

#include "app/domains.hpp"
#include "base/text.hpp"
#include "cli/arguments.hpp"
#include "cli/console.hpp"
#include "device/gpu_index.hpp"
#include "device/runtime.hpp"
#include "job/report.hpp"

namespace darkfield::cli {

int run_command(const Arguments& arguments, Console& console);  // also train
int check_command(const Arguments& arguments, Console& console);
int devices_command(const Arguments& arguments, Console& console);
int selftest_command(const Arguments& arguments, Console& console);
int bench_command(const Arguments& arguments, Console& console);
int help_command(const Arguments& arguments, Console& console);

// From --tune and --dump-kernels.
RuntimeSettings runtime_settings(const Arguments& arguments, Observer& observer);
// From -i or -nogpu, else from DARKFIELD_GPU_INDEX, else `otherwise`.
DeviceRequest device_request(const Arguments& arguments, const DeviceRequest& otherwise);

using Table = std::vector<std::vector<std::string>>;
// `alignment` has '<' or '>' for each column.
std::string format_table(const Table& rows, std::string_view alignment);
void print_json(const Json& json);
std::string format_profile(const Profile& profile);
Json profile_json(const Profile& profile);

// The item whose `name` is `word`, or else a UsageError that lists the names.
template <class Items>
const auto& find_named(const Items& items, const std::string& word, std::string_view noun) {
  std::vector<std::string> names;
  for (const auto& item : items) {
    if (item.name == word) return item;
    names.emplace_back(item.name);
  }
  fail<UsageError>("there is no {} {} among {}{}", noun, quote(word), join(names, ", "),
                   suggestion(word, names));
}

}  // namespace darkfield::cli
