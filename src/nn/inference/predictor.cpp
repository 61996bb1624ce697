#include "nn/inference/predictor.hpp"

namespace darkfield {

Predictor::Predictor(const Model& model, Backend& backend, std::size_t samples,
                     const Observer& observer)
    : model_(model),
      nodes_(model.output_nodes()),
      plan_(plan_tensors(model.graph(), nodes_)),
      program_(backend, plan_, model.settings(plan_, backend.info(), samples), observer),
      outputs_(nodes_.size()) {}

void Predictor::fetch(std::size_t count, std::size_t first_node) {
  for (std::size_t node = first_node; node < nodes_.size(); ++node) {
    outputs_[node].reset(count * model_.graph()[nodes_[node]].shape.sample_size());
    program_.output(node).download(outputs_[node]);
  }
}

std::span<float> Predictor::fetched(std::size_t node, std::size_t sample) {
  const std::size_t size = model_.graph()[nodes_[node]].shape.sample_size();
  return {&outputs_[node][sample * size], size};
}

void Predictor::copy_output(std::size_t sample, std::span<float> into) {
  const std::span<float> last = fetched(nodes_.size() - 1, sample);
  if (model_.output().is_head) activate_head(model_.heads.back().head, last);
  transpose(last, model_.output().shape.cells(), into);
}

class SampleTask::BatchWorker final : public Worker {
 public:
  BatchWorker(SampleTask& task, Backend& backend)
      : task_(task), predictor_(task.model_, backend, task.most_samples(), task.observer_) {}

  std::size_t piece(Range remaining) override {
    return std::min(remaining.count, predictor_.batch());
  }

  void run(Range piece, const Tick& /*tick*/) override {
    std::unique_lock lock(task_.mutex_);
    const std::function<void()> take_outputs = task_.load(piece, predictor_);
    if (!task_.profile_.detailed()) lock.unlock();
    predictor_.run(piece.count, task_.profile_);
    predictor_.fetch(piece.count, task_.reads_every_head() ? 0 : predictor_.nodes() - 1);
    take_outputs();
  }

 private:
  SampleTask& task_;
  Predictor predictor_;
};

std::unique_ptr<Worker> SampleTask::bind(Backend& backend) {
  const Timed timing(profile_, Profile::Kind::setup, "load the weights");
  return std::make_unique<BatchWorker>(*this, backend);
}

void require_weights(const Model& model) {
  if (!model.weights.has_file() && !model.weights.layers().empty())
    fail<UsageError>("this network needs weights: name a .weights file, or set weights=");
}

}  // namespace darkfield
