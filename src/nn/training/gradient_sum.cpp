#include "nn/training/gradient_sum.hpp"

#include <cmath>

namespace darkfield {

GradientSum::GradientSum(Ranks& ranks, const Parameters& parameters,
                         std::vector<std::size_t> rolling, std::size_t later_parts)
    : ranks_(ranks),
      parameters_(parameters),
      rolling_(std::move(rolling)),
      fading_(std::pow(1 - Normalization::kRolling, later_parts)),
      host_(parameters.values.size()) {
  parameters.values.download(host_);
  for (const std::size_t place : rolling_) before_.push_back(host_[place]);
}

void GradientSum::run() {
  const std::size_t bytes = std::span(host_).size_bytes();
  parameters_.gradients.download(host_);
  ranks_.sum(std::span(host_));
  parameters_.gradients.buffer().write(host_.data(), bytes);
  if (rolling_.empty()) return;

  // A rolling value is linear in the parts' own, and each later part fades what came before it.
  parameters_.values.download(host_);
  std::vector<double> changes(rolling_.size());
  for (std::size_t i = 0; i < rolling_.size(); ++i)
    changes[i] = fading_ * (double{host_[rolling_[i]]} - before_[i]);
  ranks_.sum(std::span(changes));
  for (std::size_t i = 0; i < rolling_.size(); ++i)
    host_[rolling_[i]] = before_[i] = static_cast<float>(before_[i] + changes[i]);
  parameters_.values.buffer().write(host_.data(), bytes);
}

}  // namespace darkfield
