#include "nn/ops/average_pool.hpp"

#include "nn/layer.hpp"
#include "nn/ops/combine.hpp"
#include "nn/reference.hpp"

namespace darkfield {
namespace {

using namespace selftest;
using Type = Option::Type;

Layer make_avgpool(const LayerSetup& setup) {
  const Tensor& in = tensor_input(setup);
  return tensor_layer(setup, AveragePool(), {in.node},
                      {1, in.shape.channels, {1, 1, 1}, in.shape.axes});
}

Layer make_sumpool(const LayerSetup& setup) {
  const Tensor& in = tensor_input(setup);
  const Shape out{1, in.shape.channels, {1, 1, 1}, in.shape.axes};
  const std::size_t mean = setup.model.add({AveragePool(), {in.node}, out, setup.label});
  const auto scale =
      static_cast<float>(setup.options.real("scale") * static_cast<double>(in.shape.cells()));
  return tensor_layer(setup, Combine({.a = {.scale = scale}}), {mean}, out);
}

void check_average_pool(const TensorTrial& trial) {
  for (const std::size_t channels : {3, 8}) {
    const Shape shape{2, channels, {4, 5, 3}, 3};
    const Values in = random_values(shape.count(), 1);
    const View means = output(trial, {2, channels});
    OpRunner(trial.backend()).forward(AveragePool(), tensor(trial, shape, in), means);
    compare(trial, means, reference_average_pool(shape, in));
  }
}

}  // namespace

Pass AveragePool::backward(const Binding& binding, std::size_t /*index*/, const View& to) const {
  const float share = 1.0F / static_cast<float>(to.shape.cells());
  return combine(binding.work.backend,
                 {.a = {.view = binding.out_gradient, .scale = share, .step = {}}}, to);
}

Operator average_pool_operator() {
  return {{darknet_section({"avgpool", "avg", "The mean of each channel over the whole input.", {}},
                           make_avgpool),
           own_section("sumpool", "The sum of each channel over the whole input.",
                       {{"scale", Type::real, "1", "Multiplies the sums."}}, make_sumpool)},
          in_every_storage({{"pools", 1e-5, check_average_pool}})};
}

Values selftest::reference_average_pool(const Shape& shape, const Values& in) {
  Values means(shape.batch * shape.channels);
  for (std::size_t i = 0; i < in.size(); ++i)
    means[i / shape.sample_size() * shape.channels + i % shape.channels] += in[i] / shape.cells();
  return means;
}

}  // namespace darkfield
