// The run of a model: a task whose units are samples, a batch to a piece.
#pragma once

#include <mutex>

#include "job/scheduled_run.hpp"
#include "nn/inference/predictor.hpp"

namespace darkfield {

std::unique_ptr<Run> make_image_inference(const Job& job, std::unique_ptr<Model> model,
                                          const RunSetup& setup);
std::unique_ptr<Run> make_molecule_inference(const Job& job, std::unique_ptr<Model> model,
                                             const RunSetup& setup);

class Inference : public ScheduledRun, protected Task {
 public:
  std::vector<PlanRow> footprint() const final;

 protected:
  Inference(const Job& job, std::unique_ptr<Model> model, const RunSetup& setup)
      : ScheduledRun(job, setup), owned_model_(std::move(model)) {}

  // Sets the predictor's input, under a lock. The function that it returns consumes the fetched
  // outputs, and may run on several threads at once.
  virtual std::function<void()> load(Range piece, Predictor& predictor) = 0;
  // How many floats of output the host keeps.
  virtual std::size_t kept_floats() const = 0;

  // As a .npy. `values` has whole samples of the model's output.
  void write_samples(OutputFile& file, std::span<const float> values) const;

  std::unique_ptr<Model> owned_model_;
  const Model& model_ = *owned_model_;
  const Tensor& last_ = model_.output();
  Observer& observer_ = setup_.observer;

 private:
  class BatchWorker;

  void execute() final;
  bool can_be_shared() const final { return true; }
  std::unique_ptr<Worker> bind(Backend& backend) final;

  std::mutex mutex_;  // for `load` and the profile
};

}  // namespace darkfield
