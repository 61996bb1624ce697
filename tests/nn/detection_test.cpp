#include "nn/inference/detection.hpp"

#include <algorithm>
#include <cmath>

#include "base/limits.hpp"
#include "io/npy.hpp"
#include "support/files.hpp"

namespace darkfield::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::Pointwise;

const float kLog3 = std::log(3.0F);  // its logistic is 0.75

auto near(const std::vector<double>& expected) {
  return Pointwise(testing::DoubleNear(1e-6), expected);
}

DetectionHead one_anchor() {
  DetectionHead head;
  head.classes = 2;
  head.anchors = {{10, 20}};
  return head;
}

// For a network 100 wide and 200 high.
std::vector<Detection> decode(const DetectionHead& head, const std::vector<float>& raw,
                              float threshold, std::size_t rows = 1, std::size_t columns = 1) {
  std::vector<Detection> found;
  decode_head(head, raw, rows, columns, 200, 100, threshold, found);
  return found;
}

std::vector<float> surviving_scores(std::vector<Detection> boxes, const Suppression& suppression,
                                    const Placement& placement = {}) {
  suppress(boxes, suppression, placement);
  std::vector<float> scores(boxes.size());
  std::transform(boxes.begin(), boxes.end(), scores.begin(), [](auto& box) { return box.score; });
  return scores;
}

TEST(Detection, YoloActivatesAllButTheSizes) {
  DetectionHead head = one_anchor();
  head.scale_x_y = 2;
  std::vector<float> sample{kLog3, 0, 3, -4, 0, kLog3, -kLog3};
  activate_head(head, sample);
  EXPECT_THAT(sample, near({1, 0.5, 3, -4, 0.5, 0.75, 0.25}));
}

TEST(Detection, YoloBoxLiesInItsCell) {
  DetectionHead head = one_anchor();
  head.anchors.push_back({30, 40});
  std::vector<float> raw(2 * 4 * 2 * 7, -9);
  std::ranges::copy(std::array<float, 7>{kLog3, 0, std::log(2.0F), 0, kLog3, 0, kLog3},
                    &raw[((1 * 4 + 2) * 2 + 1) * 7]);
  const auto found = decode(head, raw, 0.4F, 2, 4);
  ASSERT_EQ(found.size(), 1U);
  EXPECT_EQ(found[0].class_index, 1U);
  EXPECT_FLOAT_EQ(found[0].score, 0.75F * 0.75F);
  EXPECT_THAT(found[0].box, near({2.75 / 4 - 0.3, 0.75 - 0.1, 0.6, 0.2}));
  EXPECT_EQ(decode(head, raw, 0.3F, 2, 4).size(), 2U);
  EXPECT_ERROR(decode(head, raw, 0.3F, 2, 3), "cannot take 112 values");
}

TEST(Detection, NewCoordsSkipTheLogistic) {
  DetectionHead head = one_anchor();
  head.new_coords = true;
  head.scale_x_y = 2;
  const auto found = decode(head, {0.5, 0.75, 1, 0.5, 0.5, 0.8F, 0.1F}, 0.25F);
  ASSERT_EQ(found.size(), 1U);
  EXPECT_FLOAT_EQ(found[0].score, 0.4F);
  EXPECT_THAT(found[0].box, near({0.3, 0.95, 0.4, 0.1}));
}

TEST(Detection, RegionAnchorsAreInCells) {
  DetectionHead head = one_anchor();
  head.region = head.softmax = true;
  std::vector<float> raw{0, 0, 0, 0, 0, kLog3, 0, 0, 0, 0, 0, -9, 0, 0};
  const auto found = decode(head, raw, 0.25F, 1, 2);
  ASSERT_EQ(found.size(), 1U);
  EXPECT_FLOAT_EQ(found[0].score, 0.375F);
  EXPECT_THAT(found[0].box, near({0.25 - 2.5, 0.5 - 10, 5, 20}));
  head.softmax = false;
  EXPECT_FLOAT_EQ(decode(head, raw, 0.25F, 1, 2).at(0).score, kLog3 / 2);
}

TEST(Detection, RegionMatchesItsReference) {
  const Path folder = real_data("darknet/layers");
  SKIP_WITHOUT(folder);
  const auto channels_last = [&](const char* name) {
    const NpyArray array = read_npy(folder / name);
    std::vector<float> values(array.values.size());
    for (std::size_t i = 0; i < values.size(); ++i)
      values[i] = array.values[i % 125 * 169 + i / 125];
    return values;
  };
  DetectionHead head;
  head.region = head.softmax = true;
  head.classes = 20;
  std::vector<float> sample = channels_last("region_in.npy");
  activate_head(head, sample);
  EXPECT_THAT(sample, Pointwise(testing::FloatNear(1e-5F), channels_last("region_out.npy")));
}

TEST(Detection, ValuesThatAreNotFiniteGiveNoBox) {
  for (const float bad : {NAN, INFINITY, -INFINITY}) {
    for (std::size_t i = 0; i < 7; ++i) {
      std::vector<float> raw(7, 1);
      raw[i] = bad;
      EXPECT_EQ(decode(one_anchor(), raw, 0).size(), i < 5 ? 0U : 1U) << bad << " at " << i;
    }
  }
  EXPECT_THAT(decode(one_anchor(), {0, 0, 1000, 0, 1, 1, 1}, 0), IsEmpty());
}

TEST(Detection, OnlySurvivorsOfTheSameClassSuppress) {
  const std::vector<Detection> boxes{
      {0, 2, {0.3, 0, 1, 1}}, {0, 1, {0.6, 0, 1, 1}}, {0, 4, {0, 0, 1, 1}}, {1, 3, {0, 0, 1, 1}}};
  EXPECT_THAT(surviving_scores(boxes, {}), ElementsAre(4, 3, 1));
  EXPECT_THAT(surviving_scores(boxes, {0, {}}), ElementsAre(4, 3, 2, 1));
}

TEST(Detection, DistanceIsMeasuredOnTheImage) {
  // IoU is 0.538. The term for distance is 0.130, or 0.033 where the image is a quarter as high.
  const std::vector<Detection> boxes{{0, 2, {0, 0, 1, 1}}, {0, 1, {0.3, 0, 1, 1}}};
  EXPECT_THAT(surviving_scores(boxes, {0.45F, 0.6F}), ElementsAre(2, 1));
  EXPECT_THAT(surviving_scores(boxes, {0.45F, 0.6F}, {0, 0.375, 1, 0.25}), ElementsAre(2));
  EXPECT_THAT(surviving_scores(boxes, {0.45F, 1}), ElementsAre(2));
}

TEST(Detection, TiesDoNotDependOnOrder) {
  std::vector<Detection> a{{0, 1, {0.1, 0, 1, 1}}, {0, 1, {0, 0, 1, 1}}}, b{a[1], a[0]};
  suppress(a, {}, {});
  suppress(b, {}, {});
  EXPECT_EQ(a.at(0).box, b.at(0).box);
}

TEST(Detection, OnlyTheBestBoxesTakePart) {
  std::vector<Detection> boxes(limits::kBoxesToSuppress + 500);
  for (std::size_t i = 0; i < boxes.size(); ++i) {
    boxes[i] = {i % 80, static_cast<float>(i), {static_cast<double>(i), 0, 1, 1}};
  }
  const std::vector<float> scores = surviving_scores(boxes, {});
  ASSERT_EQ(scores.size(), limits::kBoxesToSuppress);
  EXPECT_EQ(scores.back(), 500);
}

TEST(Detection, PixelsUndoTheLetterBox) {
  EXPECT_THAT(to_pixels({0, 1, {-0.1, 0.5, 0.5, 0.5}}, {0, 0.25, 1, 0.5}, 200, 100),
              near({-20, 50, 100, 100}));
}

}  // namespace
}  // namespace darkfield::test
