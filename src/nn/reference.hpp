// Each operator as a plain float64 loop that shares no code with a backend. The values of a tensor
// are in the order sample, cell, channel.
#pragma once

#include <cmath>
#include <optional>

#include "device/trial.hpp"
#include "nn/ops/tensor_ops.hpp"

namespace darkfield::selftest {

inline constexpr std::array kActivations{
    Activation::linear, Activation::leaky,    Activation::relu,
    Activation::relu6,  Activation::logistic, Activation::tanh,
    Activation::mish,   Activation::swish,    Activation::ramp};

double reference_activation(Activation kind, double x);

// The cell that a tap of an output's window looks at, if it is inside `space`.
std::optional<std::size_t> cell_under(const Window& window, const Size3& output, const Size3& tap,
                                      const Size3& space);

// [output cell][tap][channel], with `outside` past the input's edges.
Values reference_windows(const Shape& shape, const Values& in, const Window& window,
                         const Size3& out_space, double outside = 0);

// Before the activation, for as many samples as `in` has.
Values reference_convolution(const Convolution& c, const Values& in, const Filters& filters);

// The operands' views need only their shapes. `b` is empty if there is no second operand.
Values reference_combination(const Combination& c, const Values& a, const Values& b,
                             const Shape& out);

Values reference_max_pool(const Shape& shape, const Values& in, const Window& window,
                          const Size3& out_space);
Values reference_average_pool(const Shape& shape, const Values& in);
Values reference_softmax(const Shape& shape, const Values& in, std::size_t groups,
                         double temperature);

// A convolution whose output is as large as the window leaves it.
Convolution convolution_of(Shape in, std::size_t filters, const Window& window,
                           std::size_t groups = 1);

// A view that lasts as long as the trial. It is a slice of a tensor with `margin` more channels,
// which are NaN.
View tensor(Trial& trial, const Shape& shape, const Values& values, std::size_t margin = 4);
inline View output(Trial& trial, const Shape& shape) {
  return tensor(trial, shape, Values(shape.count(), NAN));
}
// A write outside the view is an Error.
void compare(Trial& trial, const View& view, const Values& expected);

std::vector<Check> tensor_checks();
std::vector<Check> training_checks();

}  // namespace darkfield::selftest
