// A model's loss. Outputs are small, so the host does this, in float64.
#pragma once

#include <span>

#include "nn/model.hpp"

namespace darkfield {

// Each span is one sample, channels first.
struct Loss {
  enum class Kind { sse, smooth, l1, cross_entropy };

  Kind kind = Kind::sse;
  double scale = 1;
  std::size_t node = 0;  // its input; for cross-entropy, the logits
  std::size_t groups = 1;
  double temperature = 1;

  // What the model's last layer would give.
  void predict(std::span<const float> output, std::span<double> prediction) const;
  double value(std::span<const double> prediction, std::span<const float> target) const;
  // The gradient of `weight` times the loss, with respect to the output.
  void gradient(std::span<const double> prediction, std::span<const float> target, double weight,
                std::span<float> gradient) const;
};

// Running totals over the validation samples, for the mean loss, accuracy, RMSE and MAE.
struct Scores {
  void add(const Loss& loss, std::span<const double> prediction, std::span<const float> target);

  double samples = 0, losses = 0;
  double choices = 0, right = 0;
  double values = 0, squares = 0, distances = 0;
};

// From the job's last layers. A job that cannot be trained is an Error.
Loss read_loss(const Job& job, const Model& model);

}  // namespace darkfield
