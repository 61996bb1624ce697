// A model's weights as one flat array: all weights, then each layer's biases and batch norm.
#pragma once

#include "nn/model.hpp"
#include "nn/training/training_program.hpp"
#include "train/objective.hpp"

namespace darkfield {

class ModelParameters {
 public:
  ModelParameters(const Job& job, const Model& model, Observer& observer);

  std::size_t size() const { return size_; }
  std::span<const LayerParameters> layers() const { return layers_; }
  std::vector<Segment> segments() const;
  // Where batch norm's rolling means and variances lie.
  std::vector<std::size_t> rolling() const;
  std::string structure() const;

  // From the weights file as far as that goes, and at random from there on.
  std::vector<float> initial_values(std::uint64_t seed) const;
  void write_weights(OutputFile& file, std::span<const float> values, std::uint64_t seen) const;

 private:
  std::size_t count_loaded(const Options& net, std::span<const std::size_t> indices,
                           Observer& observer) const;
  // Calls visit(index in the file's order, index here) for each weight of a layer.
  void each_weight(std::size_t layer,
                   const std::function<void(std::size_t, std::size_t)>& visit) const;
  std::size_t others(std::size_t layer) const;

  const ModelWeights& weights_;
  std::vector<Convolution> convolutions_;
  std::vector<LayerParameters> layers_;
  std::vector<double> rates_;
  std::size_t size_ = 0;
  std::size_t loaded_ = 0;
};

}  // namespace darkfield
