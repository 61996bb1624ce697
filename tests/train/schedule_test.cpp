// The learning rate under each policy, at values worked out by hand.
#include <cmath>
#include <map>

#include "support/files.hpp"
#include "train/optimizer.hpp"

namespace darkfield::test {
namespace {

Schedule schedule_of(std::string_view keys) {
  static const OptionTable table = loop_options();
  std::string text = "[net]\nlearning_rate=2\n" + std::string(keys);
  std::ranges::replace(text, ' ', '\n');
  LineReader reader(text, "t.cfg");
  Observer silent;
  return Schedule({read_cfg(reader, {}, silent)[0], table});
}

void expect_rates(const std::string& keys, const std::map<std::size_t, double>& rates) {
  const Schedule schedule = schedule_of("max_batches=100 " + keys);
  for (const auto& [iteration, rate] : rates)
    EXPECT_NEAR(schedule.rate(iteration), rate, 1e-12) << keys << " at " << iteration;
}

TEST(Schedule, StepsTakeEffectAtTheirOwnIteration) {
  expect_rates("", {{1, 2}, {100, 2}});
  expect_rates("policy=step step=10 scale=0.5", {{9, 2}, {10, 1}, {19, 1}, {20, 0.5}});
  expect_rates("policy=steps steps=10,50 scales=3,0.1", {{9, 2}, {10, 6}, {49, 6}, {50, 0.6}});
}

TEST(Schedule, CurvesRunFromThePeakToTheirEnd) {
  expect_rates("policy=poly", {{50, 0.125}, {100, 0}});
  expect_rates("policy=poly power=1", {{1, 1.98}, {75, 0.5}});
  expect_rates("policy=exp gamma=0.5", {{1, 1}, {4, 0.125}});
  expect_rates("policy=cosine learning_rate_min=1",
               {{25, 1.5 + std::sqrt(0.125)}, {50, 1.5}, {100, 1}});
}

TEST(Schedule, OneCycleRisesFromATwentyFifthAndFalls) {
  expect_rates("policy=one_cycle warm_up=0.2", {{1, 0.08}, {11, 1.04}, {21, 2}, {61, 1}});
  expect_rates("policy=one_cycle warm_up=0", {{1, 2}, {51, 1}});
  expect_rates("policy=one_cycle warm_up=1", {{1, 0.08}, {51, 1.04}});
}

TEST(Schedule, BurnInComesBeforeAnyPolicy) {
  expect_rates("burn_in=10", {{5, 0.125}, {10, 2}});
  expect_rates("burn_in=10 power=1 policy=steps steps=2 scales=3", {{5, 1}, {10, 6}});
  expect_rates("burn_in=20 power=2 policy=cosine", {{10, 0.5}, {20, 2}, {60, 1}, {100, 0}});
  expect_rates("burn_in=100 policy=cosine", {{100, 2}});
}

TEST(Schedule, NeedsAnEndAndAScaleForEachStep) {
  EXPECT_ERROR(schedule_of(""), "t.cfg:1: training needs max_batches");
  EXPECT_ERROR(schedule_of("max_batches=9 policy=steps"), "t.cfg:4: policy=steps needs steps");
  EXPECT_ERROR(schedule_of("max_batches=9 policy=steps steps=1,2 scales=3"), "not 2 and 1");
}

}  // namespace
}  // namespace darkfield::test
