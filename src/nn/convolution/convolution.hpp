// Convolution for inference: by the backend's own kernel, or by im2col and its `gemm`.
#pragma once

#include "nn/convolution/convolution_ops.hpp"

namespace darkfield {

std::unique_ptr<BoundConvolution> bind_convolution(Backend& backend, const Convolution& convolution,
                                                   const Filters& filters, ConvolutionMethod method,
                                                   std::size_t spare_bytes);

// A second input is the residual. Weights are fetched when a backend needs them, so the host never
// holds more than one layer's.
struct Convolve final : Op {
  using Load = std::function<void(FilterValues&)>;
  explicit Convolve(const Convolution& c = {}, Load fetch = {}, std::size_t layer = 0)
      : convolution(c), load(std::move(fetch)), index(layer) {}

  Pass forward(const Binding& binding) const override;
  double flops(const Shape& /*out*/) const override { return convolution.flops(); }
  std::size_t weight_bytes() const override {
    return sizeof(float) * convolution.out.channels * (convolution.filter_size() + 1);
  }

  Convolution convolution;
  Load load;
  std::size_t index;  // among the layers with weights
};

// What runs on `backend` when `asked` is: the CPU has only fp32, and tf32 needs tensor cores.
Precision precision_on(Backend& backend, Precision asked);

// Thrown on binding a layer whose weights are all too small for fp16 to keep their digits.
struct WeightsUnderflow : Error {
  using Error::Error;
};

// `convolution` at the workspace's batch and precision.
Convolution sized_for(const Workspace& work, Convolution convolution);

Operator convolution_operator();

}  // namespace darkfield
