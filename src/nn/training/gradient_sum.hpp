// Joins the ranks' parts of one training batch.
#pragma once

#include <vector>

#include "device/ranks.hpp"
#include "train/optimizer_ops.hpp"

namespace darkfield {

class GradientSum {
 public:
  // `rolling` has the places of batch norm's rolling values. `later_parts` of a batch come after
  // this rank's.
  GradientSum(Ranks& ranks, const Parameters& parameters, std::vector<std::size_t> rolling,
              std::size_t later_parts);

  // Leaves every rank with the gradients and rolling values of one process that ran all the parts.
  void run();

 private:
  Ranks& ranks_;
  const Parameters& parameters_;
  std::vector<std::size_t> rolling_;
  double fading_;
  std::vector<float> before_;  // the rolling values as this batch began
  std::vector<float> host_;
};

}  // namespace darkfield
