#include "nn/inference/labelled_image.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "io/images/image_file.hpp"
#include "support/files.hpp"

namespace darkfield::test {
namespace {

constexpr int kGrey = 100;
using Pixel = std::array<int, 3>;
constexpr Pixel kGround{kGrey, kGrey, kGrey};

Image drawn(std::size_t width, std::size_t height, const std::vector<LabelledBox>& boxes,
            const std::vector<std::string>& caption = {}, bool jpeg = false) {
  const Scratch scratch;
  OutputFile file(scratch / "a");
  const Image ground{width, height, 1, std::vector<std::uint16_t>(width * height, kGrey * 257)};
  write_labelled_image(file, jpeg, ground, boxes, caption);
  file.commit();
  EXPECT_EQ(read_bytes(scratch / "a")[0], jpeg ? '\xFF' : '\x89');
  return read_image(scratch / "a");
}

Pixel pixel(const Image& image, std::size_t x, std::size_t y) {
  const std::uint16_t* at = &image.samples[3 * (y * image.width + x)];
  return {at[0] / 257, at[1] / 257, at[2] / 257};
}

// Text on a label is darker than the ground and than any class's colour.
double ink(const Image& image) {
  double count = 0;
  for (std::size_t i = 0; i < image.width * image.height; ++i) {
    count += std::ranges::max(pixel(image, i, 0)) < kGrey ? 1 : 0;
  }
  return count;
}

TEST(LabelledImage, OutlinesTheBoxAndLeavesTheRest) {
  const Image image = drawn(200, 100, {{{50, 40, 100, 40}, "dog", 0}});
  for (const auto& [x, y] : {std::pair{50, 60}, {149, 60}, {120, 40}, {120, 79}}) {
    EXPECT_NE(pixel(image, x, y), kGround);
  }
  EXPECT_EQ(pixel(image, 100, 60), kGround);
  EXPECT_EQ(pixel(image, 45, 60), kGround);
}

TEST(LabelledImage, ClassesDifferInColour) {
  std::vector<LabelledBox> boxes(80);
  for (std::size_t i = 0; i < 80; ++i) boxes[i] = {{10.0 * i, 5, 6, 10}, "", i};
  const Image image = drawn(800, 20, boxes);
  std::set<Pixel> colours;
  for (std::size_t i = 0; i < 80; ++i) colours.insert(pixel(image, 10 * i, 10));
  EXPECT_EQ(colours.size(), 80U);
}

TEST(LabelledImage, LabelsStayWholeAndScale) {
  const LabelledBox middle{{80, 80, 100, 60}, "bicycle 55%", 0};
  const double whole = ink(drawn(300, 200, {middle}));
  EXPECT_GT(whole, 30);
  EXPECT_EQ(ink(drawn(300, 200, {{{290, -50, 100, 60}, middle.text, 0}})), whole);
  EXPECT_EQ(ink(drawn(300, 200, {middle, middle, middle})), 3 * whole);
  EXPECT_GT(ink(drawn(1200, 800, {middle})), 3 * whole);
}

TEST(LabelledImage, SkipsBoxesThatCannotBeSeen) {
  const Image image = drawn(50, 50, {{{60, 0, 5, 5}, "a", 0}, {{NAN, 0, 5, 5}, "b", 0}});
  EXPECT_THAT(image.samples, testing::Each(kGrey * 257));
}

TEST(LabelledImage, CaptionStandsInTheCorner) {
  const Image image = drawn(200, 100, {}, {"eagle 91%", "kite 4%"});
  EXPECT_LT(pixel(image, 1, 25)[0], kGrey);
  EXPECT_EQ(pixel(image, 1, 40), kGround);
  EXPECT_GT(std::ranges::max(image.samples), 200 * 257);
}

TEST(LabelledImage, KeepsAnySizeInBothFormats) {
  for (const bool jpeg : {false, true}) {
    for (const auto& [width, height] : {std::pair{1U, 1U}, {3U, 90U}, {90U, 3U}}) {
      const Image image = drawn(width, height, {{{-1e30, -1e30, 1e31, 1e31}, "\xFF long name", 7}},
                                {"one", "two"}, jpeg);
      EXPECT_EQ(image.width, width);
      EXPECT_EQ(image.height, height);
    }
  }
  EXPECT_ERROR(drawn(70'000, 1, {}, {}, true), "write a PNG");
}

}  // namespace
}  // namespace darkfield::test
