// [dropout]. Inference plans leave it out.
#pragma once

#include "base/random.hpp"
#include "nn/ops/op.hpp"

namespace darkfield {

// Dropout keeps element n of a batch, counted with channels last, if this is at least
// probability * 2³². kernels/nn/dropout.cl repeats it.
constexpr std::uint32_t dropout_draw(std::uint32_t key, std::uint32_t n) {
  std::uint32_t x = n * 0x9E3779B1U + key;
  x = (x ^ x >> 16) * 0x7FEB352DU + (key >> 7);
  x = (x ^ x >> 15) * 0x846CA68BU;
  return x ^ x >> 16;
}

// Inverted dropout: kept values are divided by 1 - probability. The backward pass is the same.
struct Dropout final : DeviceOp<Dropout> {
  explicit Dropout(float share) : probability(share) {}

  // The key of dropout_draw for the current batch.
  static std::uint32_t key(const Binding& binding) {
    return static_cast<std::uint32_t>(Random{binding.work.key, binding.step}.next());
  }

  Pass forward_on_cpu(const Binding& binding) const;
  Pass forward_on_opencl(opencl::Device& device, const Binding& binding) const;
  Pass backward(const Binding& binding, std::size_t /*index*/, const View& to) const override {
    return forward(reversed(binding, to));
  }

  float probability;
};

Operator dropout_operator();

}  // namespace darkfield
