#include "nn/ops/average_pool.hpp"
#include "nn/ops/combine.hpp"
#include "nn/ops/gather.hpp"
#include "nn/ops/max_pool.hpp"
#include "nn/ops/softmax.hpp"
#include "nn/tensors.hpp"

namespace darkfield::test {
namespace {

constexpr std::array kLayouts{kDense, kAligned, kUnaligned};

// An operand whose view has only a shape so far.
Operand shaped(const Shape& shape, Operand operand = {}) {
  operand.view.shape = shape;
  return operand;
}

class Tensors : public OnOneBackend {
 protected:
  // Runs `op` from `values` to an output of shape `out`, in every layout and on every SIMD target.
  void check(const Op& op, const Shape& in, std::span<const float> values, const Shape& out,
             std::span<const double> expected, double absolute = 0, double relative = 0) {
    for_each_simd_target([&] {
      for (const Margins margins : kLayouts) {
        SCOPED_TRACE(
            fmt::format("{} channels, {} cells, gap {}", in.channels, in.cells(), margins.gap));
        const StoredTensor from(device(), in, margins, values), into(device(), out, margins);
        OpRunner(device()).forward(op, from.view(), into.view());
        expect_close(into.read(), expected, absolute, relative);
      }
    });
  }

  void check_combination(Combination c, const Shape& out) {
    const bool has_b = c.b.view.shape != Shape{};
    const auto a = random_floats(c.a.view.shape.count(), 1);
    const auto b = random_floats(has_b ? c.b.view.shape.count() : 0, 2);
    const Values expected = reference_combination(c, widened(a), widened(b), out);
    for (const Margins margins : {kDense, kUnaligned}) {
      const StoredTensor second(device(), c.b.view.shape, margins, b);
      if (has_b) c.b.view = second.view();
      check(Combine(c), c.a.view.shape, a, out, expected, 1e-6);
    }
  }
};
INSTANTIATE_TEST_SUITE_P(Backends, Tensors, testing::ValuesIn(all_gpu_indices()), backend_label);

TEST_P(Tensors, CombineAddsAndGates) {
  for (const std::size_t channels : {3, 32, 37}) {
    const Shape shape{2, channels, {2, 3, 5}, 3};
    const Operand a = shaped(shape);
    for (const Combination& c : std::vector<Combination>{
             {.a = a},
             {.a = a, .multiply = true, .shift = 2},
             {shaped(shape, {.scale = 2}), shaped(shape, {.scale = -0.5F}), false, -1,
              Activation::leaky},
             {a, a, true, 0.25F, Activation::logistic},
             {a, shaped({2, channels - 2, shape.space})},
             {shaped({2, channels + 4, shape.space}), a},
             {a, shaped({2, channels}, {.step = {}}), true},
             {a, shaped({2, 1, shape.space}, {.scale = 1.5F, .one_channel = true}), true}}) {
      check_combination(c, shape);
    }
  }
}

TEST_P(Tensors, CombineCropsAndResamples) {
  for (const std::size_t channels : {8, 19}) {
    const Shape small{2, channels, {2, 3, 4}, 3}, large{2, channels, {4, 6, 11}, 3};
    const Operand stretched = shaped(small, {.repeat = {2, 2, 3}});
    const Operand sparse = shaped(small, {.repeat = {1, 2, 3}, .sparse = true});
    const Operand sampled = shaped(large, {.step = {2, 2, 3}});
    check_combination({stretched}, large);
    check_combination({shaped(large), sparse}, large);
    check_combination({shaped(small), sampled}, small);
    check_combination({shaped(large, {.start = {1, 4, 8}})}, small);
  }
}

TEST_P(Tensors, CombineInPlaceWithAPitchOfZero) {
  const Shape shape{3, 21, {1, 37, 29}};
  const auto values = random_floats(shape.count(), 1), bias = random_floats(shape.channels, 2);
  std::vector<double> expected(values.size());
  for (std::size_t i = 0; i < values.size(); ++i)
    expected[i] = std::max(0.0, double{values[i]} + bias[i % shape.channels]);
  Array<float> row(device());
  row.upload(bias);
  const Operand b{.view = {&row, 0, 0, {shape.batch, shape.channels}}, .step = {}};
  for_each_simd_target([&] {
    for (const Margins margins : kLayouts) {
      const StoredTensor tensor(device(), shape, margins, values);
      combine(device(), {.a = {tensor.view()}, .b = b, .activation = Activation::relu},
              tensor.view())();
      expect_close(tensor.read(), expected, 2e-7);
    }
  });
}

TEST_P(Tensors, ActivationsAreAccurateAndFiniteForHugeInputs) {
  std::vector<float> values{0};
  for (int i = 1; i < 1000; ++i) values.push_back(static_cast<float>(i) / 41);
  for (const float x : {1e-20F, 1e-4F, 44.5F, 61.0F, 87.0F, 89.0F, 200.0F, 1e10F, 3e38F})
    values.push_back(x);
  for (const float x : std::vector(values)) values.push_back(-x);
  const Shape shape{1, values.size()};
  for (const Activation activation : kActivations) {
    SCOPED_TRACE(static_cast<int>(activation));
    std::vector<double> expected(values.size());
    for (std::size_t i = 0; i < values.size(); ++i)
      expected[i] = reference_activation(activation, values[i]);
    check(Combine({.activation = activation}), shape, values, shape, expected, 1e-7, 4e-7);
  }
}

struct Sweep {
  Shape in;
  Window window;
  Size3 out_space;
};

// The last has windows that lie wholly outside.
const std::array<Sweep, 6> kSweeps{{
    {{2, 16, {1, 5, 31}}, {.size = {1, 2, 2}, .stride = {1, 2, 2}}, {1, 3, 16}},
    {{1, 3, {1, 6, 11}}, {.size = {1, 3, 3}, .before = {0, 1, 1}}, {1, 6, 11}},
    {{1, 85, {1, 5, 7}}, {.size = {1, 9, 9}, .before = {0, 4, 4}}, {1, 5, 7}},
    {{1, 64, {1, 4, 5}}, {.size = {1, 2, 2}}, {1, 4, 5}},
    {{2, 5, {5, 6, 9}, 3}, {{3, 2, 3}, {2, 1, 3}, {1, 3, 2}, {1, 0, 2}}, {3, 4, 3}},
    {{1, 7, {1, 3, 3}}, {.size = {1, 2, 2}, .stride = {1, 2, 2}, .before = {0, 3, 2}}, {1, 5, 4}},
}};

TEST_P(Tensors, UnfoldSomeRows) {
  for (const Sweep& sweep : kSweeps) {
    const auto values = random_floats(sweep.in.count(), 1);
    const Values all = reference_windows(sweep.in, widened(values), sweep.window, sweep.out_space);
    const std::size_t depth = volume(sweep.window.size) * sweep.in.channels;
    const std::size_t first = 3, rows = all.size() / depth - first - 2;
    for_each_simd_target([&] {
      for (const Margins margins : kLayouts) {
        const StoredTensor in(device(), sweep.in, margins, values),
            matrix(device(), {rows, depth}, kDense);
        device().ops<ConvolutionOps>().unfold(in.view(), sweep.window, sweep.out_space, first, rows,
                                              *matrix.view().array)();
        expect_close(matrix.read(), std::span(all).subspan(first * depth, rows * depth), 0);
      }
    });
  }
}

TEST_P(Tensors, MaxPool) {
  for (const Sweep& sweep : kSweeps) {
    const auto values = random_floats(sweep.in.count(), 1);
    const Shape out{sweep.in.batch, sweep.in.channels, sweep.out_space, sweep.in.axes};
    const Values expected =
        reference_max_pool(sweep.in, widened(values), sweep.window, sweep.out_space);
    check(MaxPool(sweep.window), sweep.in, values, out, expected);
  }
}

TEST_P(Tensors, AveragePool) {
  for (const Shape& in : {Shape{3, 37, {1, 7, 5}}, {1, 64, {1, 1, 1}}, {2, 3, {19, 21, 23}, 3}}) {
    auto values = random_floats(in.count(), 1);
    const Shape out{in.batch, in.channels};
    for (float& value : values) value += 3;
    const Values expected = reference_average_pool(in, widened(values));
    check(AveragePool(), in, values, out, expected, 0, 2e-6);
  }
}

// The inputs are so large that their exponentials overflow.
TEST_P(Tensors, SoftmaxOverRunsOfChannelsAndCells) {
  constexpr float kTemperature = 1.5F;
  for (const auto& [shape, groups] : {std::pair<Shape, std::size_t>{{2, 1000}, 1},
                                      {{2, 6, {1, 3, 5}}, 3},
                                      {{3, 3, {1, 2, 4}}, 4}}) {
    auto values = random_floats(shape.count(), 1);
    for (float& value : values) value = 300 + 4 * value;
    const Values expected = reference_softmax(shape, widened(values), groups, kTemperature);
    check(Softmax(groups, kTemperature), shape, values, shape, expected, 0, 5e-6);
  }
}

TEST_P(Tensors, Gather) {
  const Shape in{2, 5, {1, 6, 4}}, out{2, 19, {1, 3, 2}};
  const auto values = random_floats(in.count(), 1);
  std::vector<std::uint32_t> table(out.sample_size());
  for (std::size_t i = 0; i < table.size(); ++i) table[i] = (i * 37 + 11) % in.sample_size();
  std::vector<double> expected(out.count());
  for (std::size_t i = 0; i < expected.size(); ++i)
    expected[i] = values[i / table.size() * in.sample_size() + table[i % table.size()]];
  check(Gather([&] { return table; }), in, values, out, expected);
}

}  // namespace
}  // namespace darkfield::test
