// Where charges all but cancel, which backend rounds better is luck, and no fault of a device.
#include "app/systems.hpp"
#include "field/coulomb/potential.hpp"
#include "support/backends.hpp"
#include "support/reference.hpp"

namespace darkfield::test {
namespace {

TEST_ON_EVERY_BACKEND(Cancelling);

TEST_P(Cancelling, KeepsTheToleranceAndBlamesNoDevice) {
  const Targets far{Grid{{20000, 0, 0}, {1, 1, 1}, {7, 7, 7}}};
  Runtime& scheduler = runtime();
  for (std::uint64_t seed = 1; seed <= 8; ++seed) {
    const Atoms water = water_box({25, 25, 25}, seed);
    std::vector<float> values(far.count());
    Potential(Method::fast, 1e-5, warnings).compute(scheduler, {water, far, {}}, values);
    EXPECT_LT(relative_error(water, {}, far, values, 1), 1e-5) << seed;
    ASSERT_FALSE(scheduler.fell_back()) << seed;
  }
}

}  // namespace
}  // namespace darkfield::test
