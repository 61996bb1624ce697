// How well a model does on the samples that it is validated on.
#pragma once

#include "nn/training/loss.hpp"

namespace darkfield {

class Scores {
 public:
  explicit Scores(const Loss& loss) : loss_(loss) {}

  void add(std::span<const double> prediction, std::span<const float> target);

  // The loss, and then the accuracy of classes or else the errors of numbers.
  static std::vector<std::string> names(bool of_classes);
  std::vector<double> figures(bool of_classes) const;

 private:
  const Loss& loss_;
  double samples_ = 0, losses_ = 0;
  double choices_ = 0, right_ = 0;
  double values_ = 0, squares_ = 0, distances_ = 0;
};

}  // namespace darkfield
