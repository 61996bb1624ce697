// The forward operators of networks. Devices take channels singly or in fours, so each has both.
#include "device/gemm.hpp"
#include "device/trial.hpp"
#include "nn/convolution/convolution.hpp"
#include "nn/reference.hpp"

namespace darkfield::selftest {
namespace {

const Window kThree{.size = {1, 3, 3}, .before = {0, 1, 1}};
const Window kUneven{{3, 2, 3}, {2, 1, 2}, {1, 2, 1}, {1, 0, 2}};

void convolve(Trial& trial, Convolution c, ConvolutionMethod method) {
  c.has_residual = true;
  c.activation = Activation::mish;
  std::vector<float> weights = random_floats(c.out.channels * c.filter_size(), 1);
  for (float& weight : weights) weight *= 4 / std::sqrt(static_cast<float>(c.filter_size()));
  const std::vector<float> bias = random_floats(c.out.channels, 2);
  const Values in = random_values(c.in.count(), 3), added = random_values(c.out.count(), 4);
  Values expected = reference_convolution(c, in, {weights, bias});
  for (std::size_t i = 0; i < expected.size(); ++i)
    expected[i] = reference_activation(c.activation, expected[i]) + added[i];

  const auto bound = bind_convolution(trial.backend(), c, {weights, bias}, method, 1U << 30);
  const View residual = trial.tensor(c.out, added), out = trial.output(c.out);
  bound->run(trial.tensor(c.in, in), &residual, out,
             trial.array(Values(bound->scratch() + 1, NAN)));
  trial.compare(out, expected);
  if (method == ConvolutionMethod::winograd) return;

  // As in training, a convolution that was bound to other weights takes these from the device.
  const std::vector<float> zeros(weights.size());
  const auto again = bind_convolution(trial.backend(), c, {zeros, bias}, method, 1U << 30);
  const auto taps = static_cast<std::ptrdiff_t>(volume(c.window.size)),
             filter = static_cast<std::ptrdiff_t>(c.filter_size());
  again->reload(
      trial.array(widened(weights)),
      {0, filter * static_cast<std::ptrdiff_t>(c.out.channels / c.groups), filter, 1, taps});
  const View second = trial.output(c.out);
  again->run(trial.tensor(c.in, in), &residual, second,
             trial.array(Values(again->scratch() + 1, NAN)));
  trial.compare(second, expected);
}

// Which tile a layer gets depends on its size, so each is forced in turn.
template <Precision kPrecision>
void check_tiles(Trial& trial) {
  constexpr bool kExact = kPrecision == Precision::fp32;
  const auto both_widths = [&] {
    for (Convolution c : {convolution_of({2, 8, {1, 5, 7}}, 20, kThree),
                          convolution_of({1, 6, {4, 5, 3}}, 10, kUneven, 2)}) {
      c.precision = kPrecision;
      convolve(trial, c, ConvolutionMethod::direct);
    }
  };
  const Tuning tuning = trial.backend().info().tuning;
  both_widths();
  // So few cells that the depth is split.
  convolve(trial, convolution_of({1, 2051}, 3, {}), ConvolutionMethod::direct);
  for (const ProductTile& tile : kExact ? tuning.product_tiles : tuning.tensor_tiles) {
    trial.retune(
        {fmt::format("{}={}:{}:{}:{}:100{}", kExact ? "product_tiles" : "tensor_tiles", tile.rows,
                     tile.columns, tile.span, tile.group, kExact ? " 16:16:4:16:1" : "")});
    both_widths();
  }
}

void check_winograd(Trial& trial) {
  convolve(trial, convolution_of({2, 8, {1, 7, 9}}, 12, kThree), ConvolutionMethod::winograd);
  convolve(trial, convolution_of({1, 5, {1, 6, 5}}, 7, kThree), ConvolutionMethod::winograd);
}

void check_depthwise(Trial& trial) {
  convolve(trial, convolution_of({2, 8, {1, 5, 7}}, 8, kThree, 8), ConvolutionMethod::direct);
  convolve(trial, convolution_of({1, 7, {4, 5, 3}}, 7, kUneven, 7), ConvolutionMethod::direct);
}

void check_gemm(Trial& trial) {
  constexpr std::size_t kM = 37, kN = 19, kK = 53;
  const Values a = random_values(kM * kK, 1), b = random_values(kN * kK, 2);
  for (const bool flip_a : {false, true}) {
    const bool flip_b = !flip_a;
    Values c = random_values(kM * kN, 3);
    const Array<float>& product = trial.array(c);
    trial.backend().gemm({flip_a,
                          flip_b,
                          kM,
                          kN,
                          kK,
                          -1.5F,
                          {&trial.array(a), 0, flip_a ? kM : kK},
                          {&trial.array(b), 0, flip_b ? kK : kN},
                          1,
                          {&product, 0, kN}});
    for (std::size_t i = 0; i < c.size() * kK; ++i) {
      const auto [row, column, k] = unflatten(i, {kM, kN, kK});
      c[row * kN + column] -= 1.5 * a[flip_a ? k * kM + row : row * kK + k] *
                              b[flip_b ? column * kK + k : k * kN + column];
    }
    trial.compare(product, c);
  }
}

void check_combine(Trial& trial) {
  for (std::size_t i = 0; i < kActivations.size(); ++i) {
    const Shape large{2, 3 + i % 2, {2, 3, 5}, 3}, small{2, large.channels, {1, 2, 5}, 3};
    const Values a = random_values(large.count(), 1), b = random_values(small.count(), 2);
    const Combination c{{.view = trial.tensor(large, a), .scale = 7},
                        {.view = trial.tensor(small, b), .repeat = {2, 2, 1}},
                        i % 3 == 0,
                        0.25F,
                        kActivations.at(i)};
    const View out = trial.output(large);
    trial.backend().tensors().combine(c, out);
    trial.compare(out, reference_combination(c, a, b, large));
  }
}

void check_windows(Trial& trial) {
  TensorOps& ops = trial.backend().tensors();
  for (const std::size_t channels : {3, 8}) {
    const Convolution c = convolution_of({2, channels, {4, 5, 3}}, channels, kUneven);
    const Values in = random_values(c.in.count(), 1);
    const std::size_t rows = c.out.batch * c.out.cells();
    const View from = trial.tensor(c.in, in), most = trial.output(c.out),
               means = trial.output({2, channels});
    const Array<float>& matrix = trial.array(Values(rows * c.filter_size(), NAN));
    ops.max_pool(from, c.window, most);
    ops.average_pool(from, means);
    ops.unfold(from, c.window, c.out.space, 0, rows, matrix);
    trial.compare(most, reference_max_pool(c.in, in, c.window, c.out.space));
    trial.compare(means, reference_average_pool(c.in, in));
    trial.compare(matrix, reference_windows(c.in, in, c.window, c.out.space));
  }
}

void check_softmax(Trial& trial) {
  const Shape shape{2, 6, {1, 7, 11}};
  const Values in = random_values(shape.count(), 1);
  const View out = trial.output(shape);
  trial.backend().tensors().softmax(trial.tensor(shape, in), 3, 0.5F, out);
  trial.compare(out, reference_softmax(shape, in, 3, 0.5));
}

// Both operators transpose the same matrix.
void check_reorder(Trial& trial) {
  constexpr std::size_t kRows = 13, kColumns = 7;
  const Shape shape{1, kRows * kColumns};
  const Values in = random_values(shape.count(), 1);
  std::vector<std::uint32_t> table;
  Values expected;
  for (std::size_t i = 0; i < in.size(); ++i)
    expected.push_back(in[table.emplace_back(i % kRows * kColumns + i / kRows)]);
  Array<std::uint32_t> sources(trial.backend());
  sources.upload(table);
  const View from = trial.tensor(shape, in), gathered = trial.output(shape),
             repacked = trial.dense(shape, in);
  trial.backend().tensors().gather(from, sources, gathered);
  trial.backend().tensors().repack({convolution_of({1, kColumns}, kRows, {}),
                                    {.filter = kColumns, .channel = 1},
                                    {.filter = 1, .channel = kRows}},
                                   trial.array(in), *repacked.array);
  trial.compare(gathered, expected);
  trial.compare(repacked, expected);
}

}  // namespace

std::vector<Check> tensor_checks() {
  return {{"convolution", 1e-5, check_tiles<Precision::fp32>},
          {"convolution-tf32", 3e-3, check_tiles<Precision::tf32>},
          {"winograd", 4e-5, check_winograd},
          {"depthwise", 1e-5, check_depthwise},
          {"gemm", 1e-5, check_gemm},
          {"combine", 1e-5, check_combine},
          {"pools", 1e-5, check_windows},
          {"softmax", 1e-5, check_softmax},
          {"reorder", 0, check_reorder}};
}

}  // namespace darkfield::selftest
