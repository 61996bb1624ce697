// darkfield selftest.
#include "device/selftest.hpp"

#include <cfloat>

#include "base/text.hpp"
#include "cli/commands.hpp"

namespace darkfield::cli {
namespace {

using selftest::Check;
using selftest::Finding;

std::string verdict(const Check& check, const Finding& finding) {
  if (!finding.failure.empty()) return "FAILED  " + finding.failure;
  if (!finding.skipped.empty()) return "skipped: " + finding.skipped;
  return fmt::format("{:<6}  error {:.1e}, allowed {:.0e}", finding.passed ? "ok" : "FAILED",
                     finding.error, check.allowed);
}

Json finding_json(const Check& check, const Finding& finding) {
  Json row{{"name", check.name}, {"passed", finding.passed}, {"allowed", check.allowed}};
  if (!finding.failure.empty()) {
    row["failure"] = finding.failure;
  } else if (!finding.skipped.empty()) {
    row["skipped"] = finding.skipped;
  } else {
    row["error"] = finding.error;
  }
  return row;
}

}  // namespace

int selftest_command(const Arguments& arguments, Console& console) {
  const Stopwatch watch;
  std::vector<Check> checks = arguments.words.empty() ? registry().checks : std::vector<Check>();
  for (const std::string& word : arguments.words)
    checks.push_back(find_named(registry().checks, word, "check"));
  const DeviceRequest request = device_request(arguments, {});
  const std::vector<int> devices = select_devices(request, DBL_MAX);
  if (request.rows.empty() && devices[0] < 0)
    fail("there is no GPU to check; 'darkfield devices' may say why. -nogpu checks the CPU");
  review_devices(devices, runtime_settings(arguments, console), console);
  Profile profile(arguments.profile);
  Observer warned_already;
  Json results = Json::array();
  std::vector<std::string> names;
  std::size_t passed = 0, failed = 0;
  for (const int device : devices) {
    const selftest::Opener open = [&](const std::vector<std::string>& tune) {
      Arguments tuned = arguments;
      tuned.tune.insert(tuned.tune.end(), tune.begin(), tune.end());
      return open_backend(device, runtime_settings(tuned, warned_already), profile);
    };
    names.push_back(open({})->info().name);
    if (!arguments.json) fmt::print("{}\n", names.back());
    for (const Check& check : checks) {
      const Finding finding = selftest::run_check(check, open);
      if (finding.skipped.empty()) ++(finding.passed ? passed : failed);
      results.emplace_back(finding_json(check, finding))["gpu_index"] = device;
      if (arguments.json || (arguments.quiet && finding.passed)) continue;
      fmt::print("  {:<26} {}\n", check.name, verdict(check, finding));
      std::fflush(stdout);
    }
  }
  if (arguments.json) {
    print_json({{"gpu_index", devices[0]},
                {"device", join(names, ", ")},
                {"checks", results},
                {"passed", passed},
                {"failed", failed},
                {"seconds", {{"total", watch.seconds()}}}});
  } else {
    fmt::print("{} passed, {} failed\n", passed, failed);
  }
  if (arguments.profile) fmt::print(stderr, "{}", format_profile(profile));
  return failed > 0 ? 1 : 0;
}

}  // namespace darkfield::cli
