#include "support/backends.hpp"

#include <numeric>

#include "app/domains.hpp"
#include "base/text.hpp"
#include "device/cpu/simd_targets.hpp"

// Must follow simd_targets.hpp, which chooses the targets.
#include <hwy/targets.h>

namespace darkfield::test {

std::vector<int> all_gpu_indices() {
  std::vector<int> indices(opencl::inventory().devices.size() + 1);
  std::iota(indices.begin(), indices.end(), -1);
  return indices;
}

std::string backend_label(const testing::TestParamInfo<int>& info) {
  if (info.param < 0) return "native";
  std::string label = "opencl_" + std::to_string(info.param) + "_";
  for (const char c : opencl::inventory().devices[info.param].name) {
    label += is_letter(c) || is_digit(c) ? c : '_';
  }
  return label;
}

RuntimeSettings settings_with(const std::vector<std::string>& tune) {
  std::vector<Entry> overrides;
  for (const std::string& setting : tune) {
    const auto halves = split(setting, '=');
    overrides.push_back({std::string(halves.at(0)), {std::string(halves.at(1))}, {setting}, {}});
  }
  Observer quiet;
  return {TuningData(registry().tuning, overrides, quiet), {}};
}

Runtime& OnEveryBackend::runtime(const std::vector<std::string>& tune) {
  const RuntimeSettings& settings = settings_.emplace_back(settings_with(tune));
  return runtimes_.emplace_back(GetParam(), settings, profile_, warnings);
}

Backend& OnEveryBackend::backend(const std::vector<std::string>& tune) {
  return *backends_.emplace_back(open_backend(GetParam(), settings_with(tune), profile_));
}

void OnEveryBackend::TearDown() {
  for (const Runtime& used : runtimes_)
    EXPECT_FALSE(used.fell_back()) << join(warnings.messages, "\n");
}

void OnEveryBackend::for_each_simd_target(const std::function<void()>& body) {
  if (GetParam() >= 0) return body();
  for (const std::int64_t target : hwy::SupportedAndGeneratedTargets()) {
    SCOPED_TRACE(hwy::TargetName(target));
    hwy::SetSupportedTargetsForTest(target);
    body();
  }
  hwy::SetSupportedTargetsForTest(0);
}

}  // namespace darkfield::test
