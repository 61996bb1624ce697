// A neural network as operators on tensors, before any backend is chosen.
#pragma once

#include <functional>
#include <string>
#include <variant>
#include <vector>

#include "nn/ops/tensor_ops.hpp"

namespace darkfield {

struct FilterValues {
  std::vector<float> weights;
  std::vector<float> bias;
};

class Backend;

// A user's layer on a backend. Each array starts with whole samples, in the users' order.
class BoundCustom {
 public:
  virtual ~BoundCustom() = default;
  virtual void forward(std::size_t batch, const Array<float>& in, const Array<float>& out) = 0;
  virtual void backward(std::size_t batch, const Array<float>& in, const Array<float>& out,
                        const Array<float>& out_gradient, const Array<float>& in_gradient) = 0;
};

namespace node {

struct Input {};

// Weights are fetched when a backend needs them, so the host never holds more than one layer's.
struct Convolve {
  Convolution convolution;
  std::function<void(FilterValues&)> load;
  std::size_t index = 0;  // among the layers with weights
};

// The operands' views are filled from the node's inputs, of which there are one or two.
struct Combine {
  Combination combination;
  bool wanders = false;  // training starts the first operand anywhere that fits
};

// Outside training it is left out.
struct Dropout {
  float probability;
};

// Grids of the batch's molecules. Their input is node 0, which they do not read.
struct Coulomb {
  Grid grid;
  PairLaw law;
};
struct Density {
  Grid grid;
  double width;
  std::vector<std::uint32_t> channels;
};

struct MaxPool {
  Window window;
};

struct AveragePool {};

struct Softmax {
  std::size_t groups;
  float temperature;
};

struct Gather {
  std::function<std::vector<std::uint32_t>()> sources;
};

// It reads, and is read by, a Gather that changes the order, and nothing else.
struct Custom {
  std::function<std::unique_ptr<BoundCustom>(Backend&)> bind;
  bool has_backward;
};

// Some channels of the input, and the channels of all inputs in turn. Both usually cost nothing.
struct Slice {
  std::size_t first_channel;
};
struct Join {};

}  // namespace node

struct TensorNode {
  using Operator =
      std::variant<node::Input, node::Convolve, node::Combine, node::MaxPool, node::AveragePool,
                   node::Softmax, node::Gather, node::Slice, node::Join, node::Dropout,
                   node::Coulomb, node::Density, node::Custom>;
  Operator op;
  std::vector<std::size_t> inputs;  // earlier nodes
  Shape shape;                      // of one sample
  std::string label;                // of its layer
};

// Node 0 is the input.
using TensorGraph = std::vector<TensorNode>;

}  // namespace darkfield
