#include "nn/training/scores.hpp"

#include <cmath>

namespace darkfield {

void Scores::add(std::span<const double> prediction, std::span<const float> target) {
  samples_ += 1;
  losses_ += loss_.value(prediction, target);
  const std::size_t length = target.size() / loss_.groups;
  for (std::size_t first = 0; first < target.size(); first += length) {
    const auto best = [&](const auto* run) { return std::max_element(run, run + length) - run; };
    choices_ += 1;
    right_ += best(&prediction[first]) == best(&target[first]) ? 1 : 0;
  }
  for (std::size_t k = 0; k < target.size(); ++k) {
    values_ += 1;
    squares_ += std::pow(prediction[k] - target[k], 2);
    distances_ += std::abs(prediction[k] - target[k]);
  }
}

std::vector<std::string> Scores::names(bool of_classes) {
  if (of_classes) return {"loss", "accuracy"};
  return {"loss", "rmse", "mae"};
}

std::vector<double> Scores::figures(bool of_classes) const {
  if (of_classes) return {losses_ / samples_, right_ / choices_};
  return {losses_ / samples_, std::sqrt(squares_ / values_), distances_ / values_};
}

}  // namespace darkfield
