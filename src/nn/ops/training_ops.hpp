// The operators that only training needs. Each backend has all of them. Every sum is taken in an
// order that depends on the sizes and the device alone, so a run repeats bit for bit.
#pragma once

#include "device/backend.hpp"
#include "nn/ops/tensor_ops.hpp"
#include "train/optimizer_ops.hpp"

namespace darkfield {

// What follows a convolution's sums z: activation(z + bias), or with batch norm,
// activation(scale (z - mean) / √(variance + kEpsilon) + bias).
struct Normalization {
  static constexpr double kEpsilon = 1e-5;
  static constexpr double kRolling = 0.1;  // a batch's share of the rolling mean and variance
  static constexpr std::size_t kKept = 6;  // floats for each channel, from forward to back

  Activation activation = Activation::linear;
  bool batch_norm = false;
  // In the parameters. With batch norm, the scales, rolling means and rolling variances follow.
  std::size_t biases = 0;
};

// Dropout keeps element n of a batch, counted with channels last, if this is at least
// probability * 2³². kernels/nn/gradients.cl repeats it.
constexpr std::uint32_t dropout_draw(std::uint32_t key, std::uint32_t n) {
  std::uint32_t x = n * 0x9E3779B1U + key;
  x = (x ^ x >> 16) * 0x7FEB352DU + (key >> 7);
  x = (x ^ x >> 15) * 0x846CA68BU;
  return x ^ x >> 16;
}

class BoundWeightGradient {
 public:
  virtual ~BoundWeightGradient() = default;
  // Adds to the gradients from `first` on, as [group][tap][channel][filter]. The batch is the one
  // that it was bound for.
  virtual void add(const View& in, const View& out_gradient, const Array<float>& gradients,
                   std::size_t first) = 0;
};

// A name that ends in _back is the backward pass of an operator: from the gradient of its output
// it sets, and does not add to, the gradient of its input.
class TrainingOps {
 public:
  static std::unique_ptr<TrainingOps> on_cpu(Backend& backend);
  static std::unique_ptr<TrainingOps> on_opencl(opencl::Device& device);
  virtual ~TrainingOps() = default;

  virtual std::unique_ptr<BoundWeightGradient> bind_weight_gradient(
      const Convolution& convolution) = 0;
  // Each row of `matrix` is one output cell's window, as [group][tap][channel].
  virtual void unfold_back(const Array<float>& matrix, const Window& window, const Size3& out_space,
                           std::size_t groups, const View& in_gradient) = 0;

  // With `learning` it uses the batch's own mean and variance, and updates the rolling ones.
  virtual void normalize(const Normalization& normalization, bool learning, const View& sums,
                         const Array<float>& values, const Array<float>& kept, const View& out) = 0;
  // In place. It also adds to the gradients of the biases and scales.
  virtual void normalize_back(const Normalization& normalization, const View& sums,
                              const Array<float>& kept, const View& gradient,
                              const Array<float>& gradients) = 0;
  // In place.
  virtual void activate_back(Activation activation, const View& in, const View& gradient) = 0;

  // Of reading `operand`, whose view is the gradient to set.
  virtual void operand_back(const View& out_gradient, const Operand& operand) = 0;
  // Of equal values in a window, the first takes the gradient.
  virtual void max_pool_back(const View& in, const Window& window, const View& out,
                             const View& out_gradient, const View& in_gradient) = 0;
  virtual void softmax_back(const View& out, std::size_t groups, float temperature,
                            const View& out_gradient, const View& in_gradient) = 0;
  // What it keeps is divided by 1 - probability. It is its own backward pass.
  virtual void dropout(const View& in, float probability, std::uint32_t key, const View& out) = 0;
};

}  // namespace darkfield
