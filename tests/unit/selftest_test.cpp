#include "selftest/selftest.hpp"

#include "support/backends.hpp"

namespace darkfield::test {
namespace {

TEST_ON_EVERY_BACKEND(Selftest);

TEST_P(Selftest, EveryOperatorAgreesWithFloat64) {
  Profile profile;
  const selftest::Opener open = [&](const std::vector<std::string>& tune) {
    return open_backend(GetParam(), settings_with(tune), profile);
  };
  for_each_simd_target([&] {
    for (const selftest::Check& check : selftest::checks()) {
      const selftest::Finding finding = selftest::run_check(check, open);
      EXPECT_TRUE(finding.passed) << check.name << ": " << finding.error << " " << finding.failure;
    }
  });
}

}  // namespace
}  // namespace darkfield::test
