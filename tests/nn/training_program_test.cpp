// Graphs of tensors: the memory plan, and gradients with each SIMD target.
// test_training_gradients.py checks the gradients of every section.
#include "nn/training/training_program.hpp"

#include <numeric>
#include <random>

#include "nn/ops/combine.hpp"
#include "nn/ops/max_pool.hpp"
#include "nn/tensors.hpp"

namespace darkfield::test {
namespace {

TEST_ON_EVERY_BACKEND(TrainingGradients);

// A convolution with batch norm and swish, and then a max pool, in float64.
Values reference_forward(const Convolution& c, const Window& pool, const Shape& pooled,
                         const Values& in, const Values& values, std::size_t batch) {
  const std::size_t filters = c.out.channels, cells = batch * c.out.cells(),
                    depth = c.filter_size(), biases = filters * depth;
  const Values windows =
      reference_windows({batch, c.in.channels, c.in.space}, in, c.window, c.out.space);
  Values z(cells * filters);
  for (std::size_t i = 0; i < z.size(); ++i) {
    for (std::size_t k = 0; k < depth; ++k)
      z[i] += values[k * filters + i % filters] * windows[i / filters * depth + k];
  }
  for (std::size_t f = 0; f < filters; ++f) {
    double mean = 0, variance = 0;
    for (std::size_t i = f; i < z.size(); i += filters) mean += z[i] / cells;
    for (std::size_t i = f; i < z.size(); i += filters)
      variance += std::pow(z[i] - mean, 2) / cells;
    for (std::size_t i = f; i < z.size(); i += filters)
      z[i] = reference_activation(
          c.activation, values[biases + filters + f] * (z[i] - mean) / std::sqrt(variance + 1e-5) +
                            values[biases + f]);
  }
  return reference_max_pool({batch, filters, c.out.space}, z, pool, pooled.space);
}

TEST_P(TrainingGradients, AgreeWithFiniteDifferences) {
  constexpr std::size_t kBatch = 3, kFilters = 37;
  Convolution c =
      convolution_of({1, 3, {1, 7, 5}}, kFilters, {.size = {1, 3, 3}, .before = {0, 1, 1}});
  c.activation = Activation::swish;
  const Window pool{.size = {1, 3, 3}, .stride = {1, 2, 2}, .before = {0, 1, 1}};
  const Shape pooled{1, kFilters, {1, 4, 3}};
  const TensorPlan plan = plan_tensors({{GraphInput(), {}, c.in, ""},
                                        {Convolve(c, {}), {0}, c.out, ""},
                                        {MaxPool(pool), {1}, pooled, ""}},
                                       std::array<std::size_t, 1>{2}, Purpose::training);
  const std::array layers{LayerParameters{0, kFilters * c.filter_size(), true}};
  const std::vector<float> values = random_floats(layers[0].biases + 4 * kFilters, 1),
                           in = random_floats(kBatch * c.in.count(), 2),
                           out_gradient = random_floats(kBatch * pooled.count(), 3);
  std::vector<double> expected(values.size());
  for (std::size_t i = 0; i < layers[0].biases + 2 * kFilters; i += 17) {
    for (const double step : {1e-6, -1e-6}) {
      Values moved = widened(values);
      moved[i] += step;
      const Values out = reference_forward(c, pool, pooled, widened(in), moved, kBatch);
      expected[i] +=
          std::inner_product(out.begin(), out.end(), out_gradient.begin(), 0.0) / (2 * step);
    }
  }
  for_each_simd_target([&] {
    Backend& device = backend();
    Profile profile;
    Parameters parameters(device);
    parameters.values.upload(values);
    parameters.gradients.upload(std::vector<float>(values.size()));
    TrainingProgram program(device, plan, layers, parameters, kBatch, Precision::fp32, profile);
    InputBatch input{HostArray<float>(in.size()), {}};
    std::ranges::copy(in, input.values.begin());
    program.set_input(input);
    program.reload();
    program.forward(0);
    program.backward(out_gradient);
    std::vector<float> gradients(values.size());
    parameters.gradients.download(gradients);
    for (std::size_t i = 0; i < gradients.size(); i += 17)
      EXPECT_NEAR(gradients[i], expected[i], 1e-4) << i;
  });
}

TensorGraph random_graph(unsigned seed) {
  std::mt19937 random(seed);
  const auto shape = [](std::size_t channels) { return Shape{1, channels, {1, 5, 7}}; };
  TensorGraph graph{{GraphInput(), {}, shape(3), ""}};
  while (graph.size() < 25) {
    const std::size_t a = graph.size() - 1 - random() % std::min<std::size_t>(graph.size(), 3),
                      b = random() % graph.size();
    const std::size_t channels = graph[a].shape.channels;
    const std::array<TensorNode, 4> choices{
        {{Convolve(), {a}, shape(1 + random() % 4), ""},
         {Combine(), {a, b}, shape(channels), ""},
         {Slice(channels / 2), {a}, shape(channels - channels / 2), ""},
         {Join(), {a, b}, shape(channels + graph[b].shape.channels), ""}}};
    graph.push_back(choices[random() % choices.size()]);
  }
  return graph;
}

TEST(TensorPlans, NoStepReadsWhatAnotherBlockHasOverwritten) {
  for (unsigned seed = 0; seed < 200; ++seed) {
    const TensorPlan plan = plan_tensors(random_graph(seed), std::array<std::size_t, 2>{12, 24});
    std::vector<std::size_t> owners(plan.arena_floats, SIZE_MAX);
    const auto each_float = [&](const TensorPlan::Home& home, const auto& visit) {
      const TensorPlan::Block& block = plan.blocks[home.block];
      for (std::size_t i = 0; block.offset && i < home.shape.sample_size(); ++i)
        visit(owners.at(*block.offset + i / home.shape.channels * block.channels + home.channel +
                        i % home.shape.channels));
    };
    for (const TensorPlan::Step& step : plan.steps) {
      each_float(step.output, [&](std::size_t& owner) { owner = step.output.block; });
      std::size_t lost = 0;
      for (const TensorPlan::Home& input : step.inputs)
        each_float(input, [&](std::size_t owner) { lost += owner != input.block ? 1 : 0; });
      ASSERT_EQ(lost, 0U) << "seed " << seed;
    }
  }
}

}  // namespace
}  // namespace darkfield::test
