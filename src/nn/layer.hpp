// What the sections of a model share. Each adds nodes to the model's graph.
#pragma once

#include "device/selftest.hpp"
#include "nn/model.hpp"
#include "nn/ops/activation.hpp"

namespace darkfield {

struct LayerSetup {
  const Options& options;
  std::vector<const Layer*> inputs;
  std::size_t index;
  std::string label;  // such as "2 route"
  Model& model;
};

struct LayerType : SectionType {
  std::function<Layer(const LayerSetup&)> make;
};

// An operator's entry in the registry: its cfg sections and its self-test checks.
struct Operator {
  std::vector<LayerType> layers;
  std::vector<selftest::Check> checks = {};
};

// Input `index`, which must be a tensor of the model.
const Tensor& tensor_input(const LayerSetup& setup, std::size_t index = 0);

// A layer whose output is a new node, and one whose output is a node that is already there.
Layer tensor_layer(const LayerSetup& setup, AnyOp op, std::vector<std::size_t> inputs,
                   const Shape& shape);
Layer layer_at_node(const LayerSetup& setup, std::size_t node, bool is_head = false);

// Throws an Error that names both layers, their lines and their shapes.
[[noreturn]] void refuse_shapes(const LayerSetup& setup, const Tensor& a, const Tensor& b,
                                std::string_view rule);

Option activation_option(std::string_view fallback);
Activation read_activation(const Options& options);

// `value` along the spatial axes that `shape` uses, and `otherwise` along the rest.
Size3 along_axes(const Shape& shape, std::size_t value, std::size_t otherwise = 1);
// The keys stride, stride_x and stride_y.
OptionTable with_stride(OptionTable table);
Size3 read_stride(const Options& options, const Shape& shape);
// The output shape of a sliding window. `padding` is the total of both sides of each axis.
Shape windowed_shape(const LayerSetup& setup, const Window& window, const Size3& padding,
                     std::size_t channels);

struct DarknetSection {
  std::string_view name;
  std::string_view alias = {};
  std::string_view summary;
  OptionTable options = {};
  std::string_view ignored = {};  // keys that have no effect here, separated by blanks
  std::string_view lacking = {};  // keys that would change the result, and are not implemented
  Joins joins = Joins::previous;
};

// A section that darknet lacks. Its input is the previous layer.
LayerType own_section(std::string_view name, std::string_view summary, OptionTable options,
                      std::function<Layer(const LayerSetup&)> make);
LayerType darknet_section(DarknetSection section, Layer (*make)(const LayerSetup&));

// The sections in nn/layers, which only compose operators.
Operator convolution_layers();
Operator joining_layers();
Operator resampling_layers();
Operator head_layers();
Operator kernel_layers();

}  // namespace darkfield
