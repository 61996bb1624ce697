// The run of a model, on images or on molecules.
#pragma once

#include "job/scheduled_run.hpp"
#include "nn/inference/predictor.hpp"

namespace darkfield {

std::unique_ptr<Run> make_image_inference(const Job& job, std::unique_ptr<Model> model,
                                          const RunSetup& setup);
std::unique_ptr<Run> make_molecule_inference(const Job& job, std::unique_ptr<Model> model,
                                             const RunSetup& setup);

class Inference : public ScheduledRun, protected SampleTask {
 public:
  std::vector<PlanRow> footprint() const final;

 protected:
  Inference(const Job& job, std::unique_ptr<Model> model, const RunSetup& setup)
      : ScheduledRun(job, setup), SampleTask(std::move(model), setup.profile, setup.observer) {}

  // How many floats of output the host keeps.
  virtual std::size_t kept_floats() const = 0;

  // As a .npy. `values` has whole samples of the model's output.
  void write_samples(OutputFile& file, std::span<const float> values) const;

  const Tensor& last_ = model_.output();

 private:
  void execute() final;
};

}  // namespace darkfield
