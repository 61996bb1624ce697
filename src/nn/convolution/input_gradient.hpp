// The gradient of a convolution's input, which is itself a convolution.
#pragma once

#include "nn/convolution/convolution_ops.hpp"

namespace darkfield {

// [group][tap][channel][filter], from `first` on: the order in which weights are learned.
WeightLayout learned_layout(const Convolution& convolution, std::size_t first);

// With weights and biases of zero, until it is reloaded.
std::unique_ptr<BoundConvolution> bind_reloadable(Backend& backend, const Convolution& convolution);

// With a stride of 1 it is the convolution with the filters mirrored. Otherwise that would mostly
// multiply zeros, so it finds the gradient of each window, and adds those up where they overlap.
class InputGradient {
 public:
  InputGradient(Backend& backend, const Convolution& convolution);

  std::size_t scratch() const { return bound_->scratch(); }
  // `layout` is a learned_layout.
  Pass reload(const Array<float>& values, const WeightLayout& layout);
  // `windows_array` is more scratch space, which grows as needed.
  Pass pass(const View& out_gradient, const View& in_gradient, const Array<float>& scratch,
            Array<float>& windows_array);

 private:
  Backend& backend_;
  Convolution c_;
  bool mirrored_;
  Shape windows_shape_;  // of the samples that are done at once
  std::unique_ptr<BoundConvolution> bound_;
};

}  // namespace darkfield
