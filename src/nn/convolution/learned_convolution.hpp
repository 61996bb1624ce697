// The convolution of a model in training, with its bias or batch norm as a pass of its own.
#pragma once

#include "nn/convolution/convolution_ops.hpp"
#include "train/optimizer_ops.hpp"

namespace darkfield {

// Where a convolution's parameters lie. Its weights are [group][tap][channel][filter].
struct LayerParameters {
  std::size_t weights = 0;
  std::size_t biases = 0;  // as in Normalization
  bool batch_norm = false;
  bool frozen = false;
};

class LearnedConvolution final : public Op {
 public:
  // `parameters` must outlive it. `passes_back` is whether its input needs a gradient.
  LearnedConvolution(const Convolution& convolution, const LayerParameters& where,
                     const Parameters& parameters, bool passes_back);

  Pass forward(const Binding& binding) const override;
  Pass before_backward(const Binding& binding) const override;
  Pass backward(const Binding& binding, std::size_t index, const View& to) const override;

 private:
  struct State;
  State& state(const Binding& binding) const;
  bool learns() const { return !where_.frozen || passes_back_; }

  Convolution convolution_;  // with no activation
  Normalization normalization_;
  LayerParameters where_;
  const Parameters& parameters_;
  bool passes_back_;
};

}  // namespace darkfield
