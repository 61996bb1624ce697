// The flags that choose and tune a device.
#include "base/output_file.hpp"
#include "base/text.hpp"
#include "cli/commands.hpp"

namespace darkfield::cli {

RuntimeSettings runtime_settings(const Arguments& arguments, Observer& observer) {
  std::vector<Entry> overrides;
  for (const std::string& setting : arguments.tune) {
    const Place place{"--tune " + quote(setting)};
    const std::size_t equals = setting.find('=');
    if (equals == std::string::npos)
      place.fail("write KEY=VALUE; 'darkfield help tuning' lists the keys");
    overrides.push_back(
        {lower(setting.substr(0, equals)), {setting.substr(equals + 1)}, place, {}});
  }
  const Path dump_folder = is_first(arguments.ranks) ? arguments.dump_kernels : "";
  if (!dump_folder.empty()) {
    std::error_code error;
    std::filesystem::create_directories(dump_folder, error);
    if (error) fail("{}: cannot make the folder: {}", dump_folder.string(), error.message());
    OutputFile::check_writable(dump_folder / "kernel");
  }
  return {.tuning = TuningData(registry().tuning, std::move(overrides), observer),
          .dump_folder = dump_folder,
          .ranks = arguments.ranks};
}

DeviceRequest device_request(const Arguments& arguments, const DeviceRequest& otherwise) {
  if (arguments.device) return parse_device_request(*arguments.device, {"-i"});
  return request_of_environment().value_or(otherwise);
}

}  // namespace darkfield::cli
