// Loss scaling, which keeps the gradients of fp16 tensors within that format's narrow range.
#pragma once

#include <cmath>

#include "base/memory.hpp"
#include "train/optimizer_ops.hpp"

namespace darkfield {

// Each backward pass is scaled by the power of two that brings the largest gradient of the output
// to a fixed size. An iteration that overflows is done again with a smaller one, so none is
// skipped, and no scale passes from one iteration to the next or into a checkpoint.
class LossScale {
 public:
  LossScale(Backend& backend, const Array<float>& gradients)
      : ops_(backend.ops<OptimizerOps>()), gradients_(gradients) {}

  // The parameters' gradients are zero.
  void begin(std::size_t iteration) {
    if (iteration != iteration_) target_ = kFirstTarget;
    iteration_ = iteration;
    exponent_.reset();
  }

  // Precedes a backward pass. What earlier passes have added is brought to the same scale.
  void apply(std::span<float> output_gradient) {
    const float largest = largest_magnitude(output_gradient);
    const int exponent = std::isnormal(largest)
                             ? std::clamp(target_ - std::ilogb(largest), -kMost, kMost)
                             : exponent_.value_or(0);
    rescale(exponent);
    const float factor = std::ldexp(1.0F, exponent);
    for (float& value : output_gradient) value *= factor;
  }

  // Leaves the parameters' gradients unscaled.
  void end() { rescale(0); }

  // False if the scale is as low as is of any use.
  bool lower() { return (target_ -= 4) >= -9; }

 private:
  // fp16's normal numbers have exponents from -14 to 15, and most gradients shrink on the way back.
  static constexpr int kFirstTarget = 7, kMost = 40;

  void rescale(int exponent) {
    if (exponent_ && *exponent_ != exponent)
      ops_.scale(gradients_, std::ldexp(1.0F, exponent - *exponent_));
    exponent_ = exponent;
  }

  OptimizerOps& ops_;
  const Array<float>& gradients_;
  std::size_t iteration_ = 0;
  int target_ = kFirstTarget;
  std::optional<int> exponent_;  // of the parameters' gradients, once they have any
};

}  // namespace darkfield
