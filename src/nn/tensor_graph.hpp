// A neural network as operators on tensors, before any backend is chosen.
#pragma once

#include <concepts>
#include <string>

#include "nn/ops/op.hpp"

namespace darkfield {

class AnyOp {
 public:
  template <std::derived_from<Op> T>
  AnyOp(T op) : op_(std::make_shared<T>(std::move(op))) {}  // NOLINT(*-explicit-*)

  const Op* operator->() const { return op_.get(); }
  // Null if it is of another class.
  template <class T>
  const T* as() const {
    return dynamic_cast<const T*>(op_.get());
  }

 private:
  std::shared_ptr<const Op> op_;
};

// The planner turns these into views of memory, or into copies, so they have no pass of their own.
struct Placeholder : Op {
  Pass forward(const Binding& /*binding*/) const override { return {}; }
  double flops(const Shape& /*out*/) const override { return 0; }
};
struct GraphInput final : Placeholder {};
// The channels of all inputs in turn.
struct Join final : Placeholder {};
// Some channels of the input.
struct Slice final : Placeholder {
  explicit Slice(std::size_t first) : first_channel(first) {}
  std::size_t first_channel;
};

struct TensorNode {
  AnyOp op;
  std::vector<std::size_t> inputs;  // earlier nodes
  Shape shape;                      // of one sample
  std::string label;                // of its layer
};

// Node 0 is the input.
using TensorGraph = std::vector<TensorNode>;

}  // namespace darkfield
