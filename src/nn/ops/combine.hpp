// The elementwise operator behind copies, crops, upsampling, sums and gates.
#pragma once

#include "nn/ops/activation.hpp"
#include "nn/ops/op.hpp"

namespace darkfield {

// One input of `combine`. Along each axis, output i reads input i * step / repeat + start.
struct Operand {
  View view = {};
  float scale = 1;
  Size3 step{1, 1, 1};  // 0 broadcasts
  Size3 repeat{1, 1, 1};
  Size3 start{};
  bool one_channel = false;  // channel 0 serves every channel of the output
  // Only outputs whose indices are multiples of `repeat` read it, and for the rest it is zero.
  bool sparse = false;
  // If set, `start` changes from one launch to the next. Only `a` may have it.
  std::function<Size3()> moving_start = {};

  Operand at_launch() const {
    Operand now = *this;
    if (moving_start) now.start = moving_start();
    return now;
  }
};

// out = activation(a + b + shift), or with `multiply`, activation(a * b + shift), where a and b are
// operands times their scales. An operand is zero past its channels and outside its cells, and so
// is a `b` with no array. This one operator copies, crops, upsamples, adds and gates. `out` may be
// the same view as a plain `a`.
struct Combination {
  Operand a = {};
  Operand b = {};
  bool multiply = false;
  float shift = 0;
  Activation activation = Activation::linear;
};

// The batch is that of `out`.
class CombineOps {
 public:
  static std::unique_ptr<CombineOps> on_cpu(Backend& backend);
  static std::unique_ptr<CombineOps> on_opencl(opencl::Device& device);
  virtual ~CombineOps() = default;

  virtual Pass combine(const Combination& combination, const View& out) = 0;
  // Multiplies `gradient`, in place, by the activation's slope at `in`.
  virtual Pass activate_back(Activation activation, const View& in, const View& gradient) = 0;
  // The backward pass of reading `operand`, whose view is the gradient to set.
  virtual Pass operand_back(const View& out_gradient, const Operand& operand) = 0;
};

// Whether output element i reads element i of the operand, given equal shapes.
inline bool is_identity_map(const Operand& operand) {
  return volume(operand.step) * volume(operand.repeat) == 1 && operand.start == Size3{} &&
         !operand.one_channel && !operand.moving_start;
}

inline Pass combine(Backend& backend, const Combination& combination, const View& out) {
  return backend.ops<CombineOps>().combine(combination, out);
}

// The operands' views come from the node's inputs, of which there are one or two.
struct Combine final : Op {
  explicit Combine(const Combination& of = {}) : combination(of) {}

  Pass forward(const Binding& binding) const override;
  Pass before_backward(const Binding& binding) const override;
  Pass backward(const Binding& binding, std::size_t index, const View& to) const override;

  Combination combination;
};

Operator combine_operator();

}  // namespace darkfield
