// A model bound to one backend. Every kind of inference goes through it.
#pragma once

#include "nn/model.hpp"

namespace darkfield {

class Predictor {
 public:
  // `model` must outlive it. `samples` is how many there are in all, which bounds the batch.
  Predictor(const Model& model, Backend& backend, std::size_t samples, const Observer& observer);

  std::size_t batch() const { return program_.batch(); }
  // No more samples than the batch.
  void set_input(const InputBatch& input) { program_.set_input(input); }
  void run(std::size_t count, Profile& profile) { program_.run(count, profile); }

  // Reads back the model's output nodes, from `first_node` on.
  void fetch(std::size_t count, std::size_t first_node = 0);
  std::size_t nodes() const { return nodes_.size(); }
  // One sample of one of those, channels last.
  std::span<float> fetched(std::size_t node, std::size_t sample);
  // The last layer's output, channels first. A head's fetched values are activated in place.
  void copy_output(std::size_t sample, std::span<float> into);

 private:
  const Model& model_;
  std::vector<std::size_t> nodes_;
  TensorPlan plan_;
  TensorProgram program_;
  std::vector<HostArray<float>> outputs_;
};

// Throws a UsageError if the model has layers with weights, and no file of them.
void require_weights(const Model& model);

}  // namespace darkfield
