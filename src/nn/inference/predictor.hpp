// The inference driver: a model bound to one backend, and the loop over its batches.
#pragma once

#include <mutex>
#include <set>

#include "device/task.hpp"
#include "nn/model.hpp"

namespace darkfield {

class Predictor {
 public:
  // `model` must outlive it. `samples` is how many there are in all, which bounds the batch.
  // The backend must have `precision`.
  Predictor(const Model& model, Backend& backend, std::size_t samples, Precision precision,
            const Observer& observer);

  std::size_t batch() const { return program_.batch(); }
  // No more samples than the batch.
  void set_input(const InputBatch& input) { program_.set_input(input); }
  void run(std::size_t count, Profile& profile) { program_.run(count, profile); }

  // Reads back the model's output nodes, from `first_node` on.
  void fetch(std::size_t count, std::size_t first_node);
  // Whether those were computed in fp16, and a value on the way was not finite.
  bool overflowed(std::size_t first_node) const;
  std::size_t nodes() const { return nodes_.size(); }
  // One sample of one of those, channels last.
  std::span<float> fetched(std::size_t node, std::size_t sample);
  // The last layer's output, channels first. A head's fetched values are activated in place.
  void copy_output(std::size_t sample, std::span<float> into);

 private:
  const Model& model_;
  Precision precision_;
  std::vector<std::size_t> nodes_;
  TensorPlan plan_;
  TensorProgram program_;
  std::vector<HostArray<float>> outputs_;
};

// Inference as a task: its units are samples, and a piece is a batch.
class SampleTask : public Task {
 protected:
  SampleTask(std::unique_ptr<Model> model, Profile& profile, Observer& observer)
      : observer_(observer), profile_(profile), owned_model_(std::move(model)) {}

  // Sets the predictor's input, under a lock. The function that it returns consumes the outputs,
  // and may run on several threads at once.
  virtual std::function<void()> load(Range piece, Predictor& predictor) = 0;
  // Over all runs of the task. It bounds the batch.
  virtual std::size_t most_samples() const { return units(); }
  virtual bool reads_every_head() const { return true; }

  std::set<Precision> precisions_;  // in which samples were run
  Observer& observer_;
  Profile& profile_;
  std::unique_ptr<Model> owned_model_;
  const Model& model_ = *owned_model_;

 private:
  class BatchWorker;

  bool can_be_shared() const final { return true; }
  std::unique_ptr<Worker> bind(Backend& backend) final;

  std::mutex mutex_;  // for `load` and the profile
};

// Throws a UsageError if the model has layers with weights, and no file of them.
void require_weights(const Model& model);

}  // namespace darkfield
