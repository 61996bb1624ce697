#include "nn/ops/custom.hpp"

#include "nn/ops/gather.hpp"

namespace darkfield {
namespace {

// Transposes each sample, as a matrix of `rows` rows.
Gather transposing(std::size_t rows, std::size_t columns) {
  return Gather([=] {
    std::vector<std::uint32_t> sources(rows * columns);
    for (std::size_t i = 0; i < sources.size(); ++i)
      sources[i] = static_cast<std::uint32_t>(i % rows * columns + i / rows);
    return sources;
  });
}

}  // namespace

Pass Custom::forward(const Binding& binding) const {
  BoundCustom& bound = binding.kept([&] { return make(binding.work.backend); });
  return bound.forward(binding.out.shape.batch, *binding.in[0].array, *binding.out.array);
}

Pass Custom::backward(const Binding& binding, std::size_t /*index*/, const View& to) const {
  if (!has_backward) return {};
  BoundCustom& bound = binding.kept([&] { return make(binding.work.backend); });
  return bound.backward(binding.out.shape.batch, *binding.in[0].array, *binding.out.array,
                        *binding.out_gradient.array, *to.array);
}

Layer custom_layer(const LayerSetup& setup, Custom custom, const Shape& out) {
  const Tensor& in = tensor_input(setup);
  Model& model = setup.model;
  const std::size_t planes = model.add(
      {transposing(in.shape.cells(), in.shape.channels), {in.node}, in.shape, setup.label});
  const std::size_t result = model.add({std::move(custom), {planes}, out, setup.label});
  return tensor_layer(setup, transposing(out.channels, out.cells()), {result}, out);
}

}  // namespace darkfield
