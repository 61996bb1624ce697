// The all-reduce of data-parallel training: gradients and batch norm's rolling statistics.
#pragma once

#include <cmath>
#include <vector>

#include "device/ranks.hpp"
#include "nn/convolution/convolution_ops.hpp"
#include "train/optimizer_ops.hpp"

namespace darkfield {

class GradientSum {
 public:
  // `rolling` has the offsets of the rolling statistics. `later_parts` is how many subdivisions of
  // a batch come after this rank's.
  GradientSum(Ranks& ranks, const Parameters& parameters, std::vector<std::size_t> rolling,
              std::size_t later_parts)
      : ranks_(ranks),
        parameters_(parameters),
        rolling_(std::move(rolling)),
        fading_(std::pow(1 - Normalization::kRolling, later_parts)),
        host_(parameters.values.size()) {
    parameters.values.download(host_);
    for (const std::size_t place : rolling_) before_.push_back(host_[place]);
  }

  // Leaves every rank with the gradients and rolling values of one process that ran all the parts.
  void run() {
    const std::size_t bytes = std::span(host_).size_bytes();
    parameters_.gradients.download(host_);
    ranks_.sum(std::span(host_));
    parameters_.gradients.buffer().write(host_.data(), bytes);
    if (rolling_.empty()) return;

    // A moving average is linear in the subdivisions' statistics; each later one decays the rest.
    parameters_.values.download(host_);
    std::vector<double> changes(rolling_.size());
    for (std::size_t i = 0; i < rolling_.size(); ++i)
      changes[i] = fading_ * (double{host_[rolling_[i]]} - before_[i]);
    ranks_.sum(std::span(changes));
    for (std::size_t i = 0; i < rolling_.size(); ++i)
      host_[rolling_[i]] = before_[i] = static_cast<float>(before_[i] + changes[i]);
    parameters_.values.buffer().write(host_.data(), bytes);
  }

 private:
  Ranks& ranks_;
  const Parameters& parameters_;
  std::vector<std::size_t> rolling_;
  double fading_;
  std::vector<float> before_;  // the rolling values as this batch began
  std::vector<float> host_;
};

}  // namespace darkfield
