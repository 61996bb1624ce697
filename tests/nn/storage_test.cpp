// The 16-bit formats, and the division that kernels do by multiplying.
#include <numeric>
#include <random>

#include "device/opencl/divisor.hpp"
#include "nn/tensors.hpp"

namespace darkfield::test {
namespace {

using selftest::decoded;
using selftest::encoded;

TEST(ShortFormats, RoundToTheNearestAndTiesToEven) {
  const auto rounded = [](const Values& values, Storage storage) {
    return decoded(encoded(values, storage), storage);
  };
  EXPECT_EQ(rounded({2049, 2051, 65519, 65520, 0x1p-25, -0x1.8p-25}, Storage::float16),
            (Values{2048, 2052, 65504, HUGE_VAL, 0, -0x1p-24}));
  EXPECT_EQ(rounded({257, 259, -0x1.ffp127, 0x1p-133}, Storage::bfloat16),
            (Values{256, 260, -HUGE_VAL, 0x1p-133}));
}

TEST_ON_EVERY_BACKEND(StoredValues);

// Every value of the format, and the midpoint between it and the next.
TEST_P(StoredValues, AreRoundedAsTheFormatDefines) {
  Backend& device = backend();
  if (device.opencl() == nullptr) GTEST_SKIP() << "the CPU runs fp32";
  std::vector<std::uint32_t> pairs(1 << 15);
  for (std::uint32_t i = 0; i < pairs.size(); ++i) pairs[i] = 2 * i | (2 * i + 1) << 16;
  for (const Storage storage : {Storage::float16, Storage::bfloat16}) {
    Values values = decoded({reinterpret_cast<const float*>(pairs.data()), pairs.size()}, storage);
    for (std::size_t i = 0; i < 2 * pairs.size(); ++i)
      values.push_back(std::midpoint(values[i], values[i + 1]));
    // A device need not have fp32's subnormal numbers.
    std::erase_if(values, [](double x) { return !std::isnormal(static_cast<float>(x)); });
    values.insert(values.end(), {65519, 65520, -1e30});
    values.resize(round_up(values.size(), 8), 1);

    const Shape shape{1, values.size()};
    Array<float> wide(device), narrow(device);
    wide.upload(selftest::narrowed(values));
    const View stored = scratch_view(narrow, shape, storage);
    combine(device, {.a = {dense_view(wide, shape)}}, stored)();
    std::vector<float> bits(narrow.size());
    narrow.download(bits);
    EXPECT_TRUE(decoded(bits, storage) == decoded(encoded(values, storage), storage));
  }
}

TEST(Divisor, GivesEveryQuotientBelowTwoToThe31) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 20000; ++trial) {
    const std::uint32_t by = std::max<std::uint32_t>(random() >> (1 + trial % 31), 1),
                        whole = (random() >> 1) / by * by;
    const opencl::Divisor divisor(by);
    for (const std::uint32_t n : {0U, by - 1, by, whole, std::max(whole, 1U) - 1, 0x7FFFFFFFU}) {
      const auto high = static_cast<std::uint32_t>(std::uint64_t{n} * divisor.multiplier >> 32);
      ASSERT_EQ((high + n) >> divisor.shift, n / by) << n << " / " << by;
    }
  }
}

}  // namespace
}  // namespace darkfield::test
