// The activations, and two formulas that cover all of them.
#pragma once

#include <array>
#include <cstdint>
#include <limits>

namespace darkfield {

// leaky has the slope 0.1; ramp is relu(x) + 0.1 x.
enum class Activation { linear, leaky, relu, relu6, logistic, tanh, mish, swish, ramp };

// Whether it is max(a x, x).
inline bool is_rectifier(Activation activation) {
  return activation <= Activation::relu;
}

// As in kernels/nn/tensor.cl: linear, another rectifier, gated, or any.
inline int family_of(Activation activation) {
  if (is_rectifier(activation)) return activation == Activation::linear ? 0 : 1;
  return activation == Activation::mish || activation == Activation::swish ? 2 : 3;
}

//   straight: x * (x < 0 ? a : b), but at most c
//   curved:   (p + c) / (p + d), with p = e (a e + b) and e = exp(x); times x if `gated`
// kernels/nn/tensor.cl has the same layout.
struct ActivationFormula {
  std::int32_t curved, gated;
  float a, b, c, d;
};

inline ActivationFormula formula(Activation activation) {
  constexpr float kNoCap = std::numeric_limits<float>::infinity();
  constexpr std::array<ActivationFormula, 9> kInOrder{{
      {0, 0, 1, 1, kNoCap, 0},        // linear
      {0, 0, 0.1F, 1, kNoCap, 0},     // leaky
      {0, 0, 0, 1, kNoCap, 0},        // relu
      {0, 0, 0, 1, 6, 0},             // relu6
      {1, 0, 0, 1, 0, 1},             // logistic
      {1, 0, 1, 0, -1, 1},            // tanh
      {1, 1, 1, 2, 0, 2},             // mish
      {1, 1, 0, 1, 0, 1},             // swish
      {0, 0, 0.1F, 1.1F, kNoCap, 0},  // ramp
  }};
  return kInOrder.at(static_cast<std::size_t>(activation));
}

}  // namespace darkfield
