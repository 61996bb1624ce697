// What the operators' checks share. A reference is a plain float64 loop that shares no code with a
// backend, and the values of its tensors are in the order sample, cell, channel.
#pragma once

#include <cmath>

#include "device/trial.hpp"
#include "nn/convolution/convolution.hpp"
#include "nn/ops/combine.hpp"

namespace darkfield::selftest {

inline constexpr std::array kActivations{
    Activation::linear, Activation::leaky,    Activation::relu,
    Activation::relu6,  Activation::logistic, Activation::tanh,
    Activation::mish,   Activation::swish,    Activation::ramp};

double reference_activation(Activation kind, double x);

// im2col: [output cell][tap][channel], with `outside` past the input's edges.
Values reference_windows(const Shape& shape, const Values& in, const Window& window,
                         const Size3& out_space, double outside = 0);

// Before the activation, for as many samples as `in` has.
Values reference_convolution(const Convolution& c, const Values& in, const Filters& filters);

// The operands' views need only their shapes. `b` is empty if there is no second operand.
Values reference_combination(const Combination& c, const Values& a, const Values& b,
                             const Shape& out);

// A leaky convolution, padded by `window.before` on both sides.
Convolution convolution_of(Shape in, std::size_t filters, const Window& window,
                           std::size_t groups = 1);

// `values` in a storage, rounded to the nearest, and back. An odd count of 16-bit values is padded.
std::vector<float> encoded(const Values& values, Storage storage);
Values decoded(std::span<const float> floats, Storage storage);

// A trial of an operator in one precision.
struct TensorTrial {
  Backend& backend() const { return whole.backend(); }
  Storage storage() const { return storage_of(precision); }
  // Counts of channels that exercise the scalar and the vector kernels.
  std::array<std::size_t, 2> widths() const { return {3, 4 * values_per_float(storage())}; }

  Trial& whole;
  Precision precision;
};

// An operator's check, with what it allows in fp32.
struct TensorCheck {
  std::string name;
  double allowed;
  std::function<void(const TensorTrial&)> run;
};
Check check_in(Precision precision, const TensorCheck& check);
// In fp32, fp16 and bf16.
std::vector<Check> in_every_storage(const std::vector<TensorCheck>& checks);

// A view that lasts as long as the trial. It is a slice of a tensor with `margin` more channels,
// which are NaN.
View tensor(const TensorTrial& trial, const Shape& shape, const Values& values,
            std::size_t margin = 8);
inline View output(const TensorTrial& trial, const Shape& shape) {
  return tensor(trial, shape, Values(shape.count(), NAN));
}
// A write outside the view is an Error.
void compare(const TensorTrial& trial, const View& view, const Values& expected);

inline const Window kUneven{{3, 2, 3}, {2, 1, 2}, {1, 2, 1}, {1, 0, 2}},
    kStrided{{2, 3, 3}, {1, 2, 1}, {1, 1, 2}, {1, 1, 2}};

// Binds an operator outside any program, as in training, and runs it once.
struct OpRunner {
  explicit OpRunner(Backend& backend) : work(backend) {}

  void forward(const Op& op, const View& in, const View& out) {
    op.forward({work, state, {in}, out, 0, true})();
  }
  void backward(const Op& op, const View& in, const View& out, const View& out_gradient,
                const View& to) {
    const Binding binding{work, state, {in}, out, 0, true, out_gradient};
    in_order({op.before_backward(binding), op.backward(binding, 0, to)})();
  }

  Workspace work;
  std::shared_ptr<void> state;
};

}  // namespace darkfield::selftest
