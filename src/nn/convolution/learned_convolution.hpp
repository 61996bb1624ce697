// The convolution of a model in training, with its bias or batch norm as a pass of its own.
#pragma once

#include "nn/convolution/convolution_ops.hpp"
#include "nn/tensor_graph.hpp"
#include "train/optimizer_ops.hpp"

namespace darkfield {

// Offsets of a convolution's parameters. Its weights are [group][tap][channel][filter].
struct LayerParameters {
  std::size_t weights = 0;
  std::size_t biases = 0;  // as in Normalization
  bool batch_norm = false;
  bool frozen = false;
};

// `parameters` must outlive the operator. `passes_back` is whether its input needs a gradient.
AnyOp learned_convolution(const Convolution& convolution, const LayerParameters& where,
                          const Parameters& parameters, bool passes_back);

}  // namespace darkfield
