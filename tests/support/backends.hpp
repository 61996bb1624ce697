// Running a test on the native CPU and on every OpenCL device.
#pragma once

#include <functional>
#include <list>
#include <memory>
#include <string>
#include <vector>

#include "device/runtime.hpp"
#include "support/files.hpp"

namespace darkfield::test {

std::vector<int> all_gpu_indices();

// `tune` holds KEY=VALUE overrides.
RuntimeSettings settings_with(const std::vector<std::string>& tune);

class OnEveryBackend : public testing::TestWithParam<int> {
 protected:
  // A test that ends on the CPU because its device failed has not tested that device.
  void TearDown() override;

  // The results live until the test ends.
  Runtime& runtime(const std::vector<std::string>& tune = {});
  Backend& backend(const std::vector<std::string>& tune = {});

  // On the CPU, calls `body` with each SIMD instruction set that the machine has; elsewhere once.
  static void for_each_simd_target(const std::function<void()>& body);

  Warnings warnings;

 private:
  Profile profile_;
  std::list<RuntimeSettings> settings_;
  std::list<Runtime> runtimes_;
  std::vector<std::unique_ptr<Backend>> backends_;
};

std::string backend_label(const testing::TestParamInfo<int>& info);

}  // namespace darkfield::test

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is the name of a class.
#define TEST_ON_EVERY_BACKEND(Suite)      \
  class Suite : public OnEveryBackend {}; \
  INSTANTIATE_TEST_SUITE_P(Backends, Suite, testing::ValuesIn(all_gpu_indices()), backend_label)
// NOLINTEND(bugprone-macro-parentheses)
