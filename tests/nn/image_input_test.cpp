#include "nn/data/image_input.hpp"

#include "support/files.hpp"

namespace darkfield::test {
namespace {

using testing::Each;
using testing::FieldsAre;

std::vector<float> stretched(const Image& image, std::size_t width, std::size_t height,
                             std::size_t channels) {
  std::vector<float> out(width * height * channels, -1);
  EXPECT_THAT(fit_image(image, width, height, channels, Fitting::stretch, out),
              FieldsAre(0, 0, 1, 1));
  return out;
}

auto near_floats(const std::vector<float>& expected) {
  return testing::Pointwise(testing::FloatNear(1e-6F), expected);
}

TEST(FitImage, ReproducesABilinearFunctionAtAnySize) {
  // x runs from 0 to 12 and y from 0 to 8.
  const auto value = [](double x, double y, int c) { return 900 * x + 70 * x * y + 999 * c * y; };
  Image image{13, 9, 3, {}};
  for (int i = 0; i < 13 * 9; ++i) {
    for (int c = 0; c < 3; ++c) image.samples.push_back(value(i % 13, (i - i % 13) / 13.0, c));
  }
  for (const auto& [width, height] : {std::pair{13, 9}, {2, 2}, {5, 4}, {40, 3}, {7, 42}}) {
    std::vector<float> expected;
    for (int y = 0; y < height; ++y) {
      for (int x = 0; x < width; ++x) {
        for (int c = 0; c < 3; ++c) {
          expected.push_back(value(12.0 * x / (width - 1), 8.0 * y / (height - 1), c) / 65535);
        }
      }
    }
    EXPECT_THAT(stretched(image, width, height, 3), near_floats(expected))
        << width << " x " << height;
  }
}

TEST(FitImage, KeepsTheLastRowAtEverySize) {
  const Image white{1, 100, 1, std::vector<std::uint16_t>(100, 65535)};
  for (int height = 1; height < 700; ++height) ASSERT_THAT(stretched(white, 2, height, 1), Each(1));
}

TEST(FitImage, ConvertsChannelsAndSinglePixels) {
  EXPECT_THAT(stretched({2, 1, 1, {0, 65535}}, 1, 1, 3), near_floats({0.5, 0.5, 0.5}));
  EXPECT_THAT(stretched({3, 1, 3, {65535, 0, 0, 0, 65535, 0, 65535, 65535, 65535}}, 3, 1, 1),
              testing::Pointwise(testing::FloatNear(2e-5F), {77 / 256.0F, 150 / 256.0F, 1.0F}));
  EXPECT_ERROR(stretched({1, 1, 1, {0}}, 1, 1, 4), "the network takes 4");
}

TEST(FitImage, LetterBoxRoundsDown) {
  std::vector<float> out(8);
  const std::vector<std::uint16_t> white(300, 65535);
  EXPECT_THAT(fit_image({20, 15, 1, white}, 2, 4, 1, Fitting::letter_box, out),
              FieldsAre(0, 0.25, 1, 0.25));
  EXPECT_THAT(out, near_floats({0.5, 0.5, 1, 1, 0.5, 0.5, 0.5, 0.5}));
  EXPECT_THAT(fit_image({1, 300, 1, white}, 4, 2, 1, Fitting::letter_box, out),
              FieldsAre(0.25, 0, 0.25, 1));
  EXPECT_THAT(out, near_floats({0.5, 1, 0.5, 0.5, 0.5, 1, 0.5, 0.5}));
}

TEST(FitImage, CenterCropKeepsTheMiddle) {
  std::vector<float> out(2);
  const std::vector<std::uint16_t> ramp{0, 13107, 26214, 39321, 52428};
  EXPECT_THAT(fit_image({5, 1, 1, ramp}, 2, 1, 1, Fitting::center_crop, out),
              FieldsAre(-0.5, 0, 2.5, 1));
  EXPECT_THAT(out, near_floats({0.2, 0.4}));
  EXPECT_THAT(fit_image({1, 5, 1, ramp}, 1, 2, 1, Fitting::center_crop, out),
              FieldsAre(0, -0.5, 1, 2.5));
  EXPECT_THAT(out, near_floats({0.2, 0.4}));
}

}  // namespace
}  // namespace darkfield::test
