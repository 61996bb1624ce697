#include "app/domains.hpp"

#include "nn/reference.hpp"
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
    for (const selftest::Check& check : registry().checks) {
      const selftest::Finding finding = selftest::run_check(check, open);
      EXPECT_TRUE(finding.passed) << check.name << ": " << finding.error << " " << finding.failure;
    }
  });
}

TEST(Trials, NothingButTheRightValuesPasses) {
  using selftest::Trial, selftest::Values;
  Profile profile;
  const auto passes = [&](void (*run)(Trial&)) {
    return selftest::run_check(
               {"", 1e-3, {run}},
               [&](const auto& tune) { return open_backend(-1, settings_with(tune), profile); })
        .passed;
  };
  EXPECT_TRUE(passes([](Trial& t) { t.compare(Values{1, 2}, {1, 2.001}); }));
  EXPECT_FALSE(passes([](Trial& t) { t.compare(Values{1, 2}, {1, 2.01}); }));
  EXPECT_FALSE(passes([](Trial& t) { t.compare(Values{NAN, 2}, {1, 2}); }));
  EXPECT_FALSE(passes([](Trial& t) { t.compare(Values{1, 2}, {NAN, 2}); }));
  EXPECT_FALSE(passes([](Trial& t) { t.compare(Values{}, {}); }));
  EXPECT_FALSE(passes([](Trial& t) {
    View part = tensor({t, Precision::fp32}, {1, 2}, {1, 2});
    part.shape.channels = 1;
    compare({t, Precision::fp32}, part, {1});
  }));
}

}  // namespace
}  // namespace darkfield::test
