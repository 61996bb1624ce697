// Learning-rate schedules, and the coefficients of an SGD, Adam or AdamW step.
#pragma once

#include "config/options.hpp"
#include "device/selftest.hpp"
#include "train/objective.hpp"

namespace darkfield {

class Schedule {
 public:
  explicit Schedule(const Options& net);

  std::size_t iterations() const { return iterations_; }
  // `iteration` counts from 1, as in the cfgs that the policies come from.
  double rate(std::size_t iteration) const;

 private:
  enum class Policy { constant, step, steps, poly, exp, cosine, one_cycle };

  Policy policy_;
  std::size_t iterations_, step_;
  double rate_, min_rate_, burn_in_, power_, scale_, gamma_, warm_up_;
  std::vector<double> steps_, scales_;
};

class Optimizer {
 public:
  explicit Optimizer(const Options& net);

  bool has_second_moments() const { return adam_; }
  // `norm` is the L2 norm of the whole gradient, for clipping.
  Update update(std::size_t iteration, double rate, double norm, const Segment& segment) const;

 private:
  bool adam_, decoupled_;
  double momentum_, second_momentum_, epsilon_, decay_, clip_norm_;
};

// The keys of [net] that the training loop and its optimiser read.
OptionTable loop_options();

namespace selftest {
void check_optimizers(Trial& trial);
}

}  // namespace darkfield
