// The layer that ends a fit, which no section names. Running it solves by least squares.
#pragma once

#include "fit/fit_sections.hpp"

namespace darkfield {

class ChargeFit final : public Layer {
 public:
  ChargeFit(const FitJob& job, const Options& net, Observer& observer);

  // False if [net] chooses an optimizer of the training loop, which then takes the rest from here.
  bool by_least_squares() const { return by_least_squares_; }
  const FitJob& job() const { return job_; }
  FitSystem& system() { return system_; }

  // Reads the inputs and checks the constraints, without fitting.
  void survey();

  Value value() const override { return &nothing_; }
  Footprint footprint(const BackendInfo& backend) const override;
  Writer writer(const Output& output) override;
  bool runs_alone() const override { return true; }
  void forward(std::size_t frame, Scheduler& scheduler) override;
  void describe(Report& report) const override;
  void report(Report& report) const override;

 private:
  const FitJob& job_;
  Observer& observer_;
  bool by_least_squares_;
  FitSystem system_;
  FittedCharges fitted_;
  Tensor nothing_;
};

}  // namespace darkfield
