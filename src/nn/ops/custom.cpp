#include "nn/ops/custom.hpp"

namespace darkfield {
namespace {

// Transposes each sample, as a matrix of `rows` rows.
node::Gather transposing(std::size_t rows, std::size_t columns) {
  return {[=] {
    std::vector<std::uint32_t> sources(rows * columns);
    for (std::size_t i = 0; i < sources.size(); ++i)
      sources[i] = static_cast<std::uint32_t>(i % rows * columns + i / rows);
    return sources;
  }};
}

}  // namespace

std::unique_ptr<Layer> custom_layer(const LayerSetup& setup, node::Custom custom,
                                    const Shape& out) {
  const Tensor& in = tensor_input(setup);
  Model& model = *setup.model;
  const std::size_t planes = model.add(
      {transposing(in.shape.cells(), in.shape.channels), {*in.node}, in.shape, setup.label});
  const std::size_t result = model.add({std::move(custom), {planes}, out, setup.label});
  return tensor_layer(setup, transposing(out.channels, out.cells()), {result}, out);
}

LayerType custom_section(std::string_view name, std::string_view summary, OptionTable options,
                         std::function<std::unique_ptr<Layer>(const LayerSetup&)> make) {
  LayerType type{
      name,           summary, {ValueType::tensor}, ValueType::tensor, "", std::move(options),
      std::move(make)};
  type.joins = Joins::previous;
  type.makes_model = true;
  return type;
}

}  // namespace darkfield
