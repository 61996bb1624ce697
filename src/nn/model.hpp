// A darknet model: the graph that its sections build, its weights and its detection heads.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "job/job.hpp"
#include "job/report.hpp"
#include "nn/convolution/convolution.hpp"
#include "nn/data/molecule_set.hpp"
#include "nn/inference/detection.hpp"
#include "nn/model_weights.hpp"
#include "nn/tensor_program.hpp"

namespace darkfield {

// A node of a model's graph, as a layer's output.
struct Tensor {
  static constexpr std::string_view kName = "a tensor";

  Shape shape;
  std::size_t node = 0;
  bool is_head = false;
  struct Origin {
    std::string name;  // such as "layer 3 route"
    Place place;
    Place channels_place = {};  // of the key that sets its channels, if one does
  } origin = {};
};

// What a section gives to those after it.
struct Layer {
  Footprint footprint;
  std::optional<Tensor> tensor = {};
  std::optional<Grid> grid = {};
};

struct ModelHead {
  DetectionHead head;
  std::size_t node;
  Suppression suppression;
  std::optional<float> threshold;  // if the section or the command line gives them
  std::optional<float> overlap;
};

class Model {
 public:
  // Each section adds its nodes to the graph, which runs later. With weights to run, their size is
  // checked.
  explicit Model(const Job& job);
  Model(const Model&) = delete;
  Model& operator=(const Model&) = delete;

  const Layer& layer(std::size_t index) const { return layers_[index]; }
  const Tensor& output() const { return layers_.back().tensor.value(); }
  // The nodes that inference fetches: each head's input, then the output if that is not a head.
  std::vector<std::size_t> output_nodes() const;

  const Tensor& input() const { return input_.tensor.value(); }
  const TensorGraph& graph() const { return graph_; }
  std::size_t add(TensorNode node);

  // The one asked for.
  Precision precision() const { return precision_; }

  // Each layer's output counts once, whether or not it takes memory here.
  void count_output(const Shape& shape) { output_bytes_ += sizeof(float) * shape.sample_size(); }
  std::size_t output_bytes() const { return output_bytes_; }
  double flops() const;
  // The CPU cost of one sample, in pair evaluations of the direct Coulomb sum (about ten flops
  // each). Infinite if the model needs OpenCL.
  double cost() const { return needs_opencl ? Box::kInfinity : flops() / 10; }

  // The batch is that of the command line, else the backend's, and no more than `samples`.
  ProgramSettings settings(const TensorPlan& plan, const BackendInfo& backend, std::size_t samples,
                           Precision precision = Precision::fp32) const;

  bool needs_opencl = false;
  ModelWeights weights;
  std::vector<ModelHead> heads;
  std::optional<MoleculeInput> molecules;

 private:
  TensorGraph graph_;
  Layer input_;
  std::vector<Layer> layers_;
  Precision precision_;
  std::optional<std::size_t> batch_;
  std::size_t output_bytes_ = 0;
};

// Says in which precisions the work was done, where that is worth saying.
void report_precision(Report& report, Precision asked, const std::set<Precision>& used);

// "255 x 13 x 13": the channels, then the spatial axes in use.
std::string readable_shape(const Shape& shape);

}  // namespace darkfield
