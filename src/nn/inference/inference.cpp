#include "nn/inference/inference.hpp"

#include "base/readable.hpp"
#include "io/npy.hpp"

namespace darkfield {

std::vector<std::size_t> model_outputs(const Model& model, const Tensor& last) {
  std::vector<std::size_t> nodes;
  nodes.reserve(model.heads.size() + 1);
  for (const ModelHead& head : model.heads) nodes.push_back(head.node);
  if (!last.is_head) nodes.push_back(last.node.value());
  return nodes;
}

Footprint model_footprint(const Model& model, const TensorPlan& plan, const BackendInfo& backend,
                          std::size_t samples) {
  // Sending a byte of weights to a GPU takes about as long as this many evaluations, and counts
  // against choosing one.
  constexpr double kSendingAByte = 30;
  const std::size_t batch = model.settings(plan, backend, std::max<std::size_t>(samples, 1)).batch;
  const double cost = model.cost() * static_cast<double>(std::max<std::size_t>(samples, 1)) -
                      kSendingAByte * static_cast<double>(model.weights.bytes());
  return {counted(samples, "sample"),
          static_cast<double>(sizeof(float) * batch *
                              (plan.floats() + 2 * model.input().shape.sample_size())),
          std::max(cost, 0.0), 0};
}

void require_weights(const Model& model) {
  if (!model.weights.has_file() && !model.weights.layers().empty())
    fail<UsageError>("this network needs weights: name a .weights file, or set weights=");
}

void write_samples(OutputFile& file, const Shape& shape, std::span<const float> values) {
  std::vector<std::size_t> sides{values.size() / shape.sample_size(), shape.channels};
  sides.insert(sides.end(), shape.space.end() - shape.axes, shape.space.end());
  write_npy(file, sides, values);
}

}  // namespace darkfield
