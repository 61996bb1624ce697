// A model's loss. Outputs are small, so the host does this, in float64.
#pragma once

#include <span>

#include "nn/model.hpp"

namespace darkfield {

// Each span is one sample, in the users' order.
struct Loss {
  enum class Kind { sse, smooth, l1, cross_entropy };

  Kind kind = Kind::sse;
  double scale = 1;
  std::size_t node = 0;  // what it reads; for cross-entropy, the input of the softmax
  std::size_t groups = 1;
  double temperature = 1;

  // What the model's last layer would give.
  void predict(std::span<const float> output, std::span<double> prediction) const;
  double value(std::span<const double> prediction, std::span<const float> target) const;
  // Of `weight` times the value, with respect to the output.
  void gradient(std::span<const double> prediction, std::span<const float> target, double weight,
                std::span<float> gradient) const;
};

// From the job's last layers. A job that cannot be trained is an Error.
Loss read_loss(const Job& job, const Model& model);

}  // namespace darkfield
