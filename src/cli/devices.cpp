// darkfield devices.
#include "base/readable.hpp"
#include "base/text.hpp"
#include "cli/commands.hpp"

namespace darkfield::cli {
namespace {

using opencl::DeviceDescription;

std::vector<std::string> extensions_of(const DeviceDescription& device) {
  std::vector<std::string_view> words;
  split_words(device.extensions, words);
  return {words.begin(), words.end()};
}

// The tuning keys that apply to a device, or to the CPU if it is null.
std::vector<std::string> tuning_of(const TuningData& data, const DeviceDescription* device) {
  const Options options = data.options(device);
  std::vector<std::string> settings;
  for (const std::string& key : option_keys(registry().tuning.options)) {
    if (options.given(key)) settings.push_back(key + "=" + options.text(key));
  }
  return settings;
}

Json device_json(std::size_t index, const DeviceDescription& d, const TuningData& tuning) {
  return {{"index", index},
          {"name", d.name},
          {"board", d.board},
          {"usable", d.unusable.empty()},
          {"type", d.type},
          {"vendor", d.vendor},
          {"platform", d.platform},
          {"compute_units", d.compute_units},
          {"clock_mhz", d.clock_mhz},
          {"memory_bytes", d.memory_bytes},
          {"max_buffer_bytes", d.max_buffer_bytes},
          {"local_memory_bytes", d.local_memory_bytes},
          {"max_work_group", d.max_group},
          {"platform_version", d.platform_version},
          {"version", d.version},
          {"driver", d.driver},
          {"language", d.language},
          {"extensions", extensions_of(d)},
          {"tuning", tuning_of(tuning, &d)}};
}

void print_details(std::size_t index, const DeviceDescription& d, const TuningData& tuning) {
  fmt::print("\n{}  {}\n{}", index, d.full_name(),
             format_table({{"", "vendor", d.vendor},
                           {"", "platform version", d.platform_version},
                           {"", "device version", d.version},
                           {"", "driver version", d.driver},
                           {"", "language", d.language},
                           {"", "largest buffer", readable_bytes(d.max_buffer_bytes)},
                           {"", "local memory", readable_bytes(d.local_memory_bytes)},
                           {"", "largest work-group", std::to_string(d.max_group)},
                           {"", "extensions", join(extensions_of(d), " ")},
                           {"", "tuning", join(tuning_of(tuning, &d), " ")}},
                          "<<<"));
}

}  // namespace

int devices_command(const Arguments& arguments, Console& console) {
  if (!arguments.words.empty()) fail<UsageError>("devices takes no {}", quote(arguments.words[0]));
  const RuntimeSettings settings = runtime_settings(arguments, console);
  const std::string cpu = describe_cpu(settings).name;
  const std::vector<DeviceDescription>& devices = opencl::inventory().devices;
  std::vector<std::string> notes = opencl::inventory().notes;
  for (int row = 0; row < std::ssize(devices); ++row) {
    if (const std::string why = why_passed_over(row); !why.empty())
      notes.push_back(fmt::format("auto and all leave out device {}: {}", row, why));
  }
  std::ranges::copy(settings.tuning.unmatched(devices), std::back_inserter(notes));
  if (std::string advice = opencl::unregistered_driver_advice(); !advice.empty())
    notes.push_back(std::move(advice));

  if (arguments.json) {
    Json rows = Json::array();
    for (std::size_t i = 0; i < devices.size(); ++i)
      rows.push_back(device_json(i, devices[i], settings.tuning));
    print_json({{"devices", rows}, {"cpu", cpu}, {"notes", notes}});
    return 0;
  }
  Table table{{"index", "type", "device", "platform", "compute units", "clock", "memory"}};
  for (std::size_t i = 0; i < devices.size(); ++i) {
    const DeviceDescription& d = devices[i];
    table.push_back({std::to_string(i), d.type, d.full_name(), d.platform,
                     std::to_string(d.compute_units), fmt::format("{} MHz", d.clock_mhz),
                     readable_bytes(d.memory_bytes)});
  }
  if (!devices.empty()) fmt::print("{}\n", format_table(table, "><<<>>>"));
  fmt::print("-nogpu uses the {}\n", cpu);
  if (arguments.verbose) {
    fmt::print("  tuning  {}\n", join(tuning_of(settings.tuning, nullptr), " "));
    for (std::size_t i = 0; i < devices.size(); ++i) print_details(i, devices[i], settings.tuning);
  }
  for (const std::string& note : notes) fmt::print("\nNote: {}\n", note);
  return 0;
}

}  // namespace darkfield::cli
