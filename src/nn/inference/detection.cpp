#include "nn/inference/detection.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>
#include <unordered_map>

#include "base/error.hpp"
#include "base/limits.hpp"

namespace darkfield {
namespace {

// An anchor's values are x, y, width, height, objectness, and then one for each class.
constexpr std::size_t kObjectness = 4, kFirstClass = 5;

float logistic(float x) {
  return 1 / (1 + std::exp(-x));
}

// With new_coords, the layer before the head has applied the logistic already.
float squash(const DetectionHead& head, float x) {
  return head.new_coords ? x : logistic(x);
}

void softmax(std::span<float> values) {
  if (values.empty()) return;
  const float largest = *std::max_element(values.begin(), values.end());
  float sum = 0;
  for (float& value : values) {
    value = std::exp(value - largest);
    sum += value;
  }
  for (float& value : values) value /= sum;
}

void activate_anchor(const DetectionHead& head, std::span<float> values) {
  for (float& offset : values.first(2)) {
    offset = squash(head, offset) * head.scale_x_y - (head.scale_x_y - 1) / 2;
  }
  values[kObjectness] = squash(head, values[kObjectness]);
  if (!head.region) {
    for (float& value : values.subspan(kFirstClass)) value = squash(head, value);
  } else if (head.softmax) {
    softmax(values.subspan(kFirstClass));
  }
}

// A box's width or height, in units of its anchor's.
float box_side(const DetectionHead& head, float value) {
  return head.new_coords ? 4 * value * value : std::exp(value);
}

template <class Values>
bool all_finite(const Values& values) {
  return std::all_of(values.begin(), values.end(), [](auto x) { return std::isfinite(x); });
}

bool better(const Detection& a, const Detection& b) {
  return std::tie(b.score, a.class_index, a.box) < std::tie(a.score, b.class_index, b.box);
}

struct Edges {
  double left, top, right, bottom;

  double area() const { return (right - left) * (bottom - top); }
};

bool overlaps(const Edges& a, const Edges& b, const Suppression& suppression) {
  const double across = std::min(a.right, b.right) - std::max(a.left, b.left);
  const double down = std::min(a.bottom, b.bottom) - std::max(a.top, b.top);
  if (std::min(across, down) <= 0) return false;
  const double shared = across * down;
  const double excess = shared / (a.area() + b.area() - shared) - suppression.overlap;
  if (excess <= 0 || !suppression.distance_power) return excess > 0;

  const auto squared = [](double x, double y) { return x * x + y * y; };
  const double centres =
      squared((a.left + a.right - b.left - b.right) / 2, (a.top + a.bottom - b.top - b.bottom) / 2);
  const double diagonal = squared(std::max(a.right, b.right) - std::min(a.left, b.left),
                                  std::max(a.bottom, b.bottom) - std::min(a.top, b.top));
  return excess > std::pow(centres / diagonal, *suppression.distance_power);
}

}  // namespace

void activate_head(const DetectionHead& head, std::span<float> sample) {
  const std::size_t length = kFirstClass + head.classes;
  for (std::size_t at = 0; at + length <= sample.size(); at += length) {
    activate_anchor(head, sample.subspan(at, length));
  }
}

void decode_head(const DetectionHead& head, std::span<const float> raw, std::size_t rows,
                 std::size_t columns, std::size_t net_height, std::size_t net_width,
                 float threshold, std::vector<Detection>& detections) {
  const std::size_t length = kFirstClass + head.classes, anchors = head.anchors.size();
  if (raw.size() != rows * columns * anchors * length) {
    fail("a head of {} x {} cells, {} anchors and {} classes cannot take {} values", columns, rows,
         anchors, head.classes, raw.size());
  }
  const auto units_across = static_cast<double>(head.region ? columns : net_width);
  const auto units_down = static_cast<double>(head.region ? rows : net_height);
  std::vector<float> values(length);
  for (std::size_t i = 0; i < rows * columns * anchors; ++i) {
    const std::span<const float> given = raw.subspan(i * length, length);
    if (squash(head, given[kObjectness]) <= threshold) continue;
    if (!all_finite(given.first(kFirstClass))) continue;
    std::copy(given.begin(), given.end(), values.begin());
    activate_anchor(head, values);

    const std::size_t row = i / anchors / columns, column = i / anchors % columns;
    const std::array<float, 2>& anchor = head.anchors[i % anchors];
    const double x = (static_cast<double>(column) + values[0]) / static_cast<double>(columns);
    const double y = (static_cast<double>(row) + values[1]) / static_cast<double>(rows);
    const double width = box_side(head, values[2]) * anchor[0] / units_across;
    const double height = box_side(head, values[3]) * anchor[1] / units_down;
    const std::array<double, 4> box{x - width / 2, y - height / 2, width, height};
    if (!all_finite(box)) continue;
    for (std::size_t c = 0; c < head.classes; ++c) {
      const float score = values[kObjectness] * values[kFirstClass + c];
      if (score > threshold && std::isfinite(score) && std::isfinite(given[kFirstClass + c])) {
        detections.push_back({c, score, box});
      }
    }
  }
}

void suppress(std::vector<Detection>& detections, const Suppression& suppression,
              const Placement& placement) {
  const bool enabled = suppression.overlap > 0;
  if (enabled && detections.size() > limits::kBoxesToSuppress) {
    std::nth_element(detections.begin(), detections.begin() + limits::kBoxesToSuppress,
                     detections.end(), better);
    detections.resize(limits::kBoxesToSuppress);
  }
  std::sort(detections.begin(), detections.end(), better);
  if (!enabled) return;

  std::unordered_map<std::size_t, std::vector<Edges>> kept_by_class;
  std::vector<Detection> survivors;
  for (const Detection& detection : detections) {
    const auto [left, top, width, height] = to_pixels(detection, placement, 1, 1);
    const Edges edges{left, top, left + width, top + height};
    std::vector<Edges>& kept = kept_by_class[detection.class_index];
    const auto hides = [&](const Edges& other) { return overlaps(other, edges, suppression); };
    if (std::any_of(kept.begin(), kept.end(), hides)) continue;
    kept.push_back(edges);
    survivors.push_back(detection);
  }
  detections = std::move(survivors);
}

std::array<double, 4> to_pixels(const Detection& detection, const Placement& placement,
                                std::size_t image_width, std::size_t image_height) {
  const double across = static_cast<double>(image_width) / placement.width;
  const double down = static_cast<double>(image_height) / placement.height;
  const auto [left, top, width, height] = detection.box;
  return {(left - placement.left) * across, (top - placement.top) * down, width * across,
          height * down};
}

}  // namespace darkfield
