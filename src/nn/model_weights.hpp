// A model's layers with weights, and their places in a .weights file.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/output_file.hpp"
#include "io/models/weights_file.hpp"
#include "nn/tensor_graph.hpp"

namespace darkfield {

struct StoredLayer {
  std::string label;
  Place place;
  std::size_t filters;
  std::size_t filter_size;
  bool batch_normalize;
  bool connected;

  std::size_t floats() const { return filters * (filter_size + (batch_normalize ? 4 : 1)); }
};

struct StoredValues {
  std::vector<float> weights;  // as in Filters
  std::vector<float> others;   // the biases, and any batch norm's scales, means and variances
};

class ModelWeights {
 public:
  void open(const Path& path) { file_.emplace(path); }
  bool has_file() const { return file_.has_value(); }

  // Claims the next part of the file, and returns the layer's index here.
  std::size_t add(StoredLayer layer);
  const std::vector<StoredLayer>& layers() const { return layers_; }
  std::size_t bytes() const { return sizeof(float) * starts_.back(); }

  // How many layers the file holds, if it ends just where one does.
  std::optional<std::size_t> layers_in_file() const;
  bool file_holds(std::size_t layers) const;
  // Whether the file plausibly matches the first `layers`. The format stores no shapes, so the
  // evidence is that a batch norm starts where they end, or that the size fits the cfg but for the
  // last layer's number of outputs.
  bool file_vouches_for(std::size_t layers) const;
  // Throws the Error for a file that does not have the size of all layers.
  [[noreturn]] void refuse_size(std::string_view advice = {}) const;

  // Values that are not finite, and negative variances, are an Error.
  StoredValues read(std::size_t index) const;
  // With batch norm folded in. Without a file, made-up values for timing.
  void load(std::size_t index, FilterValues& values) const;
  // `seen` counts the samples trained on.
  void write(OutputFile& file, std::uint64_t seen,
             const std::function<StoredValues(std::size_t)>& values_of) const;

 private:
  bool starts_batch_norm(std::size_t first) const;
  void read_into(std::size_t index, std::vector<float>& weights, std::vector<float>& others) const;
  [[noreturn]] void refuse_values(std::size_t index) const;

  std::optional<WeightsFile> file_;
  std::vector<StoredLayer> layers_;
  std::vector<std::size_t> starts_{0};  // in floats, of each layer and of the end
};

}  // namespace darkfield
