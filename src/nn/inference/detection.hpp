// From the tensors of [yolo] and [region] heads to boxes on an image.
#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "nn/data/image_input.hpp"

namespace darkfield {

struct DetectionHead {
  bool region = false;
  std::size_t classes = 0;
  // Those that the mask picks: in pixels of the network's input for yolo, in cells for region.
  std::vector<std::array<float, 2>> anchors = {};
  float scale_x_y = 1;
  bool new_coords = false;
  bool softmax = false;  // region only; without it, class scores are taken as they come
};

struct Detection {
  std::size_t class_index = 0;
  float score = 0;
  std::array<double, 4> box{};  // left, top, width, height, as fractions of the network's input
};

// Turns one sample of the head's raw input, rows x columns x anchors x (5 + classes), into what
// darknet's layer outputs.
void activate_head(const DetectionHead& head, std::span<float> sample);

// Appends a Detection for each anchor and class that scores over `threshold`, from a sample that
// has not been activated. Values that are not finite give none.
void decode_head(const DetectionHead& head, std::span<const float> raw, std::size_t rows,
                 std::size_t columns, std::size_t net_height, std::size_t net_width,
                 float threshold, std::vector<Detection>& detections);

struct Suppression {
  float overlap = 0.45F;                // 0 turns it off
  std::optional<float> distance_power;  // 0.6 for greedynms, beta_nms for diounms
};

// Non-maximum suppression within each class. Survivors are sorted by falling score, whatever their
// input order. Only the best limits::kBoxesToSuppress take part and can survive. Distances are in
// fractions of the image at `placement`, as in darknet.
void suppress(std::vector<Detection>& detections, const Suppression& suppression,
              const Placement& placement);

// Left, top, width and height in the image's pixels, not clipped to it.
std::array<double, 4> to_pixels(const Detection& detection, const Placement& placement,
                                std::size_t image_width, std::size_t image_height);

}  // namespace darkfield
