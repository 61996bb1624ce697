// darkfield bench.
#include <cfloat>

#include "base/readable.hpp"
#include "base/text.hpp"
#include "cli/commands.hpp"
#include "io/molecules/molecule_files.hpp"
#include "job/benchmark.hpp"

namespace darkfield::cli {
namespace {

std::vector<const Benchmark*> choose(std::span<const std::string> words, Path& protein) {
  std::vector<const Benchmark*> chosen;
  for (const std::string& word : words) {
    if (molecule_file_kind(word) != MoleculeFile::none) {
      protein = word;
    } else {
      chosen.push_back(&find_named(registry().benchmarks, word, "benchmark"));
    }
  }
  if (!chosen.empty()) return chosen;
  for (const Benchmark& benchmark : registry().benchmarks) {
    if (benchmark.by_default) chosen.push_back(&benchmark);
  }
  return chosen;
}

std::string describe(const std::string& key, double value) {
  std::string name = key;
  std::replace(name.begin(), name.end(), '_', ' ');
  if (key.ends_with("bytes")) return name.substr(0, name.rfind(' ') + 1) + readable_bytes(value);
  if (key.ends_with("seconds"))
    return name.substr(0, name.rfind(' ') + 1) + readable_seconds(value);
  return name + " " + (value >= 1000 ? readable_si(value) : fmt::format("{:.3g}", value));
}

}  // namespace

int bench_command(const Arguments& arguments, Console& console) {
  const Stopwatch watch;
  Path protein;
  const auto network = std::ranges::find(arguments.words, "network");
  const auto job = network == arguments.words.end() ? network : network + 1;
  const std::vector<const Benchmark*> chosen = choose({arguments.words.begin(), job}, protein);
  const std::vector<int> devices = select_devices(device_request(arguments, {}), DBL_MAX);
  const int gpu_index = devices[0];
  if (devices.size() > 1)
    console.warn(fmt::format("a benchmark times one device, so it uses only device {}", gpu_index));
  Profile profile(arguments.profile);
  RuntimeSettings settings = runtime_settings(arguments, console);
  settings.devices = {gpu_index};
  review_devices(settings.devices, settings, console);
  const std::unique_ptr<Backend> backend = open_backend(gpu_index, settings, profile);
  console.set_quiet(true);
  if (!arguments.json) fmt::print("{}\n", backend->info().name);

  Json results = Json::array();
  for (const Benchmark* benchmark : chosen) {
    const auto record = [&](const Measurement& m) {
      Json row{{"name", benchmark->name}, {"work", m.work}, {"seconds", m.seconds}};
      std::vector<std::string> notes;
      for (const auto& [key, value] : m.figures) {
        row[key] = value;
        notes.push_back(describe(key, value));
      }
      results.push_back(row);
      if (arguments.json) return;
      fmt::print("{:<10} {:<52} {:>9}  {}\n", benchmark->name, m.work, readable_seconds(m.seconds),
                 join(notes, ", "));
      std::fflush(stdout);
    };
    benchmark->run(
        {*backend, settings, protein, {job, arguments.words.end()}, profile, console, record});
  }
  if (arguments.json) {
    print_json({{"gpu_index", gpu_index},
                {"device", backend->info().name},
                {"results", results},
                {"seconds", {{"total", watch.seconds()}}}});
  }
  if (arguments.profile) fmt::print(stderr, "{}", format_profile(profile));
  return 0;
}

}  // namespace darkfield::cli
