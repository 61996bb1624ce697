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

void require_weights(const Model& model) {
  if (!model.weights.has_file() && !model.weights.layers().empty())
    fail<UsageError>("this network needs weights: name a .weights file, or set weights=");
}

}  // namespace darkfield
