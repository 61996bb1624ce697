// Convolution for inference: by the backend's own kernel, or by im2col and its `gemm`.
#pragma once

#include "nn/convolution/convolution_ops.hpp"
#include "nn/tensor_graph.hpp"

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
  // Both passes as one, or empty if the backend cannot. `follower` reads `binding.out`, which
  // nothing else does unless `keeps_own`.
  Pass forward_with(const Binding& binding, const AnyOp& follower, const Binding& its,
                    bool keeps_own) const;
  double flops(const Shape& /*out*/) const override { return convolution.flops(); }
  std::size_t weight_bytes() const override {
    return sizeof(float) * convolution.out.channels * (convolution.filter_size() + 1);
  }

  Convolution convolution;
  Load load;
  std::size_t index;  // among the layers with weights

 private:
  BoundConvolution& bound(const Binding& binding) const;
};

// What a convolution's epilogue would do for `op`, which reads its output first, with no views yet.
// Empty if it could not.
std::optional<FusedOutputs> as_follower(const AnyOp& op, std::span<const Shape> inputs,
                                        const Shape& out);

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
