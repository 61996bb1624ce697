// A darknet model: the graph that its sections build, its weights and its detection heads.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "config/options.hpp"
#include "job/values.hpp"
#include "nn/data/molecule_set.hpp"
#include "nn/inference/detection.hpp"
#include "nn/model_weights.hpp"
#include "nn/tensor_program.hpp"

namespace darkfield {

struct ModelHead {
  DetectionHead head;
  std::size_t node;
  Suppression suppression;
  std::optional<float> threshold;  // if the section or the command line gives them
  std::optional<float> overlap;
};

class Model {
 public:
  Model(const Options& net, bool takes_molecules);

  const Tensor& input() const { return input_; }
  const TensorGraph& graph() const { return graph_; }
  std::size_t add(TensorNode node);

  Precision precision() const { return precision_; }

  // Each layer's output counts once, whether or not it takes memory here.
  void count_output(const Shape& shape) { output_bytes_ += sizeof(float) * shape.sample_size(); }
  std::size_t output_bytes() const { return output_bytes_; }
  double flops() const;
  // Of one sample on the CPU, in evaluations of the direct sum, each worth about ten flops.
  // It is infinite if the CPU cannot do it.
  double cost() const { return needs_opencl ? Box::kInfinity : flops() / 10; }

  // The batch is that of the command line, else the backend's, and no more than `samples`.
  ProgramSettings settings(const TensorPlan& plan, const BackendInfo& backend,
                           std::size_t samples) const;

  bool needs_opencl = false;
  ModelWeights weights;
  std::vector<ModelHead> heads;
  std::optional<MoleculeInput> molecules;

 private:
  TensorGraph graph_;
  Tensor input_;
  Precision precision_;
  std::optional<std::size_t> batch_;
  std::size_t output_bytes_ = 0;
};

// "255 x 13 x 13": channels, then the axes that users see.
std::string readable_shape(const Shape& shape);

}  // namespace darkfield
