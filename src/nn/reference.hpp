// Each operator as a plain float64 loop that shares no code with a backend. The values of a tensor
// are in the order sample, cell, channel.
#pragma once

#include <optional>

#include "device/samples.hpp"
#include "field/pair_law.hpp"
#include "nn/ops/tensor_ops.hpp"

namespace darkfield::selftest {

inline constexpr std::array kActivations{
    Activation::linear, Activation::leaky,    Activation::relu,
    Activation::relu6,  Activation::logistic, Activation::tanh,
    Activation::mish,   Activation::swish,    Activation::ramp};

double reference_potential(const Atoms& atoms, const PairLaw& law, const Vec3& point);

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

// Of upstream · forward(at), by central differences.
Values reference_gradient(const std::function<Values(const Values&)>& forward, Values at,
                          const Values& upstream);

// A convolution whose output is as large as the window leaves it.
Convolution convolution_of(Shape in, std::size_t filters, const Window& window,
                           std::size_t groups = 1);

}  // namespace darkfield::selftest
