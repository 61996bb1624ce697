#include "nn/inference/predictor.hpp"

#include <cmath>

#include "nn/ops/average_pool.hpp"
#include "nn/ops/custom.hpp"

namespace darkfield {

namespace {

// Our operators pass an overflow on to the outputs, but a user's layer may not. In fp16 the means
// of its input are therefore further outputs.
TensorPlan plan_for(const Model& model, std::vector<std::size_t> outputs, Backend& backend,
                    Precision precision) {
  TensorGraph graph = model.graph();
  for (const TensorNode& n : model.graph()) {
    if (precision != Precision::fp16 || n.op.as<Custom>() == nullptr) continue;
    outputs.push_back(graph.size());
    graph.push_back({AveragePool(), n.inputs, {1, graph[n.inputs[0]].shape.channels}, n.label});
  }
  return plan_tensors(std::move(graph), outputs, Purpose::running,
                      {storage_of(precision), backend.opencl() != nullptr});
}

}  // namespace

Predictor::Predictor(const Model& model, Backend& backend, std::size_t samples, Precision precision,
                     const Observer& observer)
    : model_(model),
      precision_(precision),
      nodes_(model.output_nodes()),
      plan_(plan_for(model, nodes_, backend, precision)),
      program_(backend, plan_, model.settings(plan_, backend.info(), samples, precision), observer),
      outputs_(plan_.output_blocks.size()) {}

void Predictor::fetch(std::size_t count, std::size_t first_node) {
  for (std::size_t node = first_node; node < outputs_.size(); ++node) {
    outputs_[node].reset(count * plan_.blocks[plan_.output_blocks[node]].floats);
    program_.output(node).download(outputs_[node]);
  }
}

bool Predictor::overflowed(std::size_t first_node) const {
  return precision_ == Precision::fp16 &&
         !std::all_of(outputs_.begin() + static_cast<std::ptrdiff_t>(first_node), outputs_.end(),
                      [](const HostArray<float>& values) {
                        return std::isfinite(largest_magnitude(values));
                      });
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
      : task_(task), backend_(backend), precision_(precision_on(backend, task.model_.precision())) {
    try {
      bind();
    } catch (const WeightsUnderflow& reason) {
      leave_fp16(reason.what());
    }
  }

  std::size_t piece(Range remaining) override {
    return std::min(remaining.count, predictor_->batch());
  }

  // The batch may be smaller after an overflow, so a piece may take several.
  void run(Range piece, const Tick& /*tick*/) override {
    const std::size_t first_node = task_.reads_every_head() ? 0 : predictor_->nodes() - 1;
    while (piece.count > 0) {
      const std::size_t count = this->piece(piece);
      std::unique_lock lock(task_.mutex_);
      const std::function<void()> take_outputs = task_.load({piece.first, count}, *predictor_);
      if (!task_.profile_.detailed()) lock.unlock();
      predictor_->run(count, task_.profile_);
      predictor_->fetch(count, first_node);
      const bool overflowed = predictor_->overflowed(first_node);
      if (!overflowed) take_outputs();
      if (!lock) lock.lock();
      if (overflowed) {
        leave_fp16("a value passed 65,504, the largest in fp16");
        continue;
      }
      task_.precisions_.insert(precision_);
      piece = {piece.first + count, piece.count - count};
    }
  }

 private:
  void bind() {
    predictor_.reset();
    predictor_ = std::make_unique<Predictor>(task_.model_, backend_, task_.most_samples(),
                                             precision_, task_.observer_);
  }

  void leave_fp16(std::string_view reason) {
    task_.observer_.warn(fmt::format(
        "{}, so the network goes on in fp32; precision=bf16 has the range of fp32", reason));
    precision_ = Precision::fp32;
    bind();
  }

  SampleTask& task_;
  Backend& backend_;
  Precision precision_;
  std::unique_ptr<Predictor> predictor_;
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
