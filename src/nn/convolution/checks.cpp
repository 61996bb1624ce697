// The self-test of convolutions. Backward passes are compared with finite differences.
#include <cmath>

#include "nn/layer.hpp"
#include "nn/reference.hpp"

namespace darkfield {
namespace {

using namespace selftest;

const Window kThree{.size = {1, 3, 3}, .before = {0, 1, 1}};

void convolve(const TensorTrial& trial, Convolution c, ConvolutionMethod method) {
  c.activation = Activation::mish;
  c.precision = trial.precision;
  std::vector<float> weights = random_floats(c.out.channels * c.filter_size(), 1);
  for (float& weight : weights) weight *= 4 / std::sqrt(static_cast<float>(c.filter_size()));
  const std::vector<float> bias = random_floats(c.out.channels, 2);
  const Values in = random_values(c.in.count(), 3), added = random_values(c.out.count(), 4);
  Values expected = reference_convolution(c, in, {weights, bias});
  for (std::size_t i = 0; i < expected.size(); ++i)
    expected[i] = reference_activation(c.activation, expected[i]) + added[i];

  const auto bound = bind_convolution(trial.backend(), c, {weights, bias}, method, 1U << 30);
  const View residual = tensor(trial, c.out, added), out = output(trial, c.out);
  bound->pass(tensor(trial, c.in, in), &residual, out,
              trial.whole.array(Values(bound->scratch() + 1, NAN)))();
  compare(trial, out, expected);
  if (method == ConvolutionMethod::winograd) return;

  // As in training: bind to other weights, then reload these from device memory.
  const std::vector<float> zeros(weights.size());
  const auto again = bind_convolution(trial.backend(), c, {zeros, bias}, method, 1U << 30);
  again->reload(trial.whole.bits(weights), WeightLayout::as_given(c))();
  const View second = output(trial, c.out);
  again->pass(tensor(trial, c.in, in), &residual, second,
              trial.whole.array(Values(again->scratch() + 1, NAN)))();
  compare(trial, second, expected);
}

// Which engine and tile a layer gets depends on the device and its size, so `products` runs with
// each forced in turn, its depth whole and split.
void with_every_tile(const TensorTrial& trial, const std::function<void()>& products) {
  products();
  const std::optional<Engine> best = trial.backend().ops<ConvolutionOps>().engine();
  if (!best) return;
  const auto tuning = trial.backend().info().tuning.of<NetworkTuning>();
  const bool exact = trial.precision == Precision::fp32;
  for (const Engine engine :
       {Engine::portable, Engine::async_copies, Engine::warps, Engine::warpgroups}) {
    if (engine > *best || (exact && engine >= Engine::warps)) break;
    const std::string_view name = kEngineNames.at(static_cast<std::size_t>(engine));
    std::vector<ProductTile> tiles = tuning.tiles(engine);
    // The engines differ in their copies, and the precisions in their loads, whatever the tile.
    if (engine < Engine::warps && (!exact || engine < std::min(*best, Engine::async_copies)))
      tiles.resize(std::min<std::size_t>(tiles.size(), 1));
    for (std::size_t i = 0; i < tiles.size(); ++i) {
      const ProductTile& t = tiles[i];
      trial.whole.retune({fmt::format("engine={}", name),
                          fmt::format("splits={}", i % 2 == 0 ? 3 : 1),
                          fmt::format("{}={}:{}:{}:{}:100:{}:{}:{}:{}",
                                      NetworkTuning::tiles_key(engine), t.rows, t.columns, t.span,
                                      t.group, t.stages, t.row_bytes, t.fetchers, t.finishers)});
      products();
      if (trial.backend().ops<ConvolutionOps>().engine() != engine)
        fail("the engine {} failed, so the slower one before it does its work", name);
    }
  }
}

void check_tiles(const TensorTrial& trial) {
  with_every_tile(trial, [&] {
    convolve(trial, convolution_of({2, 24, {1, 5, 7}}, 40, kThree), ConvolutionMethod::direct);
    convolve(trial, convolution_of({1, 6, {4, 5, 3}}, 10, kUneven, 2), ConvolutionMethod::direct);
  });
  convolve(trial, convolution_of({1, 2051}, 3, {}), ConvolutionMethod::direct);
}

void check_winograd(const TensorTrial& trial) {
  convolve(trial, convolution_of({2, 8, {1, 7, 9}}, 12, kThree), ConvolutionMethod::winograd);
  convolve(trial, convolution_of({1, 5, {1, 6, 5}}, 7, kThree), ConvolutionMethod::winograd);
}

void check_depthwise(const TensorTrial& trial) {
  convolve(trial, convolution_of({2, 8, {1, 5, 7}}, 8, kThree, 8), ConvolutionMethod::direct);
  convolve(trial, convolution_of({1, 7, {4, 5, 3}}, 7, kUneven, 7), ConvolutionMethod::direct);
}

void check_unfold(const TensorTrial& trial) {
  for (const std::size_t channels : {3, 8}) {
    const Convolution c = convolution_of({2, channels, {4, 5, 3}}, channels, kUneven);
    const Values in = random_values(c.in.count(), 1);
    const std::size_t rows = c.out.batch * c.out.cells();
    const Array<float>& matrix = trial.whole.array(Values(rows * c.filter_size(), NAN));
    trial.backend().ops<ConvolutionOps>().unfold(tensor(trial, c.in, in), c.window, c.out.space, 0,
                                                 rows, matrix)();
    trial.whole.compare(matrix, reference_windows(c.in, in, c.window, c.out.space));
  }
}

// The repacking is a matrix transpose.
void check_repack(const TensorTrial& trial) {
  constexpr std::size_t kRows = 13, kColumns = 7;
  const Values in = random_values(kRows * kColumns, 1);
  Values expected;
  for (std::size_t i = 0; i < in.size(); ++i)
    expected.push_back(in[i % kRows * kColumns + i / kRows]);
  const Array<float>& out = trial.whole.array(in);
  trial.backend().ops<ConvolutionOps>().repack({convolution_of({1, kColumns}, kRows, {}),
                                                {.filter = kColumns, .channel = 1},
                                                {.filter = 1, .channel = kRows}},
                                               trial.whole.array(in), out)();
  trial.whole.compare(out, expected);
}

// Other layers' parameters before the layer under test, which must not change.
constexpr std::size_t kBefore = 5;

Values after_others(Values values) {
  values.insert(values.begin(), kBefore, 0.5);
  return values;
}

void weight_gradient(const TensorTrial& trial, Convolution c) {
  c.precision = trial.precision;
  const Values in = random_values(c.in.count(), 1), upstream = random_values(c.out.count(), 2);
  const Values windows = reference_windows(c.in, in, c.window, c.out.space);
  const std::size_t taps = volume(c.window.size), channels = c.in.channels / c.groups,
                    filters = c.out.channels / c.groups;
  Values expected = random_values(c.out.channels * c.filter_size(), 3);
  const Array<float>& gradients = trial.whole.array(after_others(expected));
  for (std::size_t i = 0; i < expected.size(); ++i) {
    const auto [group, tap, channel] = unflatten(i / filters, {c.groups, taps, channels});
    for (std::size_t cell = 0; cell < c.out.batch * c.out.cells(); ++cell) {
      expected[i] += windows[(cell * taps + tap) * c.in.channels + group * channels + channel] *
                     upstream[cell * c.out.channels + group * filters + i % filters];
    }
  }
  trial.backend().ops<ConvolutionOps>().weight_gradient(
      c, tensor(trial, c.in, in), tensor(trial, c.out, upstream), gradients, kBefore)();
  trial.whole.compare(gradients, after_others(expected));
}

void check_weight_gradient(const TensorTrial& trial) {
  with_every_tile(trial, [&] {
    weight_gradient(trial, convolution_of({3, 8, {3, 5, 5}}, 40, kStrided));
    weight_gradient(trial, convolution_of({2, 6, {2, 5, 3}}, 10, kStrided, 2));
  });
}

void check_unfold_back(const TensorTrial& trial) {
  ConvolutionOps& ops = trial.backend().ops<ConvolutionOps>();
  for (const std::size_t channels : trial.widths()) {
    const Convolution c = convolution_of({2, channels, {2, 5, 3}}, channels, kStrided);
    const std::size_t groups = channels == 3 ? 3 : 1, taps = volume(c.window.size);
    const auto unfold = [&](const Values& x) {
      const Values windows = reference_windows(c.in, x, c.window, c.out.space);
      Values by_group(windows.size());
      for (std::size_t i = 0; i < windows.size(); ++i) {
        const auto [cell, tap, channel] = unflatten(i, {1, taps, channels});
        by_group[groups == 1 ? i : (cell * groups + channel) * taps + tap] = windows[i];
      }
      return by_group;
    };
    const Values in = random_values(c.in.count(), 1),
                 of_windows = random_values(unfold(in).size(), 3);
    const View folded = output(trial, c.in);
    ops.unfold_back(trial.whole.bits(encoded(of_windows, trial.storage())), c.window, c.out.space,
                    groups, folded)();
    compare(trial, folded, reference_gradient(unfold, in, of_windows));
  }
}

// The mean and the variance of a channel.
std::pair<double, double> moments_of(const Values& z, std::size_t channel, std::size_t channels) {
  const auto cells = static_cast<double>(z.size()) / static_cast<double>(channels);
  double mean = 0, variance = 0;
  for (std::size_t i = channel; i < z.size(); i += channels) mean += z[i] / cells;
  for (std::size_t i = channel; i < z.size(); i += channels)
    variance += std::pow(z[i] - mean, 2) / cells;
  return {mean, variance};
}

// `p` has the biases, the scales, the rolling means and the rolling variances.
Values normalized(Values z, const Values& p, const Normalization& norm, bool learning) {
  const std::size_t channels = p.size() / 4;
  for (std::size_t c = 0; c < channels; ++c) {
    const auto [mean, variance] =
        learning ? moments_of(z, c, channels) : std::pair(p[2 * channels + c], p[3 * channels + c]);
    const double gain = p[channels + c] / std::sqrt(variance + Normalization::kEpsilon);
    for (std::size_t i = c; i < z.size(); i += channels)
      z[i] = reference_activation(norm.activation,
                                  (norm.batch_norm ? gain * (z[i] - mean) : z[i]) + p[c]);
  }
  return z;
}

template <bool kBatchNorm>
void check_normalization(const TensorTrial& trial) {
  ConvolutionOps& ops = trial.backend().ops<ConvolutionOps>();
  const Normalization norm{Activation::swish, kBatchNorm, kBefore};
  for (const std::size_t channels : trial.widths()) {
    const Shape shape{3, channels, {1, 5, 7}};
    const Values z = random_values(shape.count(), 1), upstream = random_values(shape.count(), 3);
    Values p = random_values(4 * channels, 2);
    for (std::size_t c = 3 * channels; c < p.size(); ++c) p[c] += 1.5;
    const View sums = tensor(trial, shape, z, 0), out = output(trial, shape),
               gradient = tensor(trial, shape, upstream);
    const Array<float>& kept = trial.whole.array(Values(Normalization::kKept * channels));
    const Array<float>& values = trial.whole.array(after_others(p));
    const Array<float>& gradients = trial.whole.array(after_others(Values(p.size())));
    for (const bool learning : {false, true}) {
      ops.normalize(norm, learning, {sums, &kept, out}, values)();
      compare(trial, out, normalized(z, p, norm, learning));
    }
    ops.normalize_back(norm, {sums, &kept, out}, gradient, gradients)();
    const auto of_sums = [&](const Values& x) { return normalized(x, p, norm, true); };
    const auto of_parameters = [&](const Values& x) { return normalized(z, x, norm, true); };
    compare(trial, sums, reference_gradient(of_sums, z, upstream));
    trial.whole.compare(gradients, after_others(reference_gradient(of_parameters, p, upstream)));

    const auto cells = static_cast<double>(shape.batch * shape.cells());
    for (std::size_t c = 0; kBatchNorm && c < channels; ++c) {
      const auto [mean, variance] = moments_of(z, c, channels);
      p[2 * channels + c] = std::lerp(p[2 * channels + c], mean, Normalization::kRolling);
      p[3 * channels + c] =
          std::lerp(p[3 * channels + c], variance * cells / (cells - 1), Normalization::kRolling);
    }
    trial.whole.compare(values, after_others(p));
  }
}

}  // namespace

Operator convolution_operator() {
  const TensorCheck tiles{"convolution", 1e-5, check_tiles},
      gradient{"weight-gradient", 1e-5, check_weight_gradient};
  std::vector<Check> checks = in_every_storage({tiles,
                                                gradient,
                                                {"depthwise", 1e-5, check_depthwise},
                                                {"bias", 2e-5, check_normalization<false>},
                                                {"batch-norm", 2e-5, check_normalization<true>},
                                                {"pools", 1e-5, check_unfold},
                                                {"pools-back", 1e-5, check_unfold_back}});
  checks.insert(checks.end(),
                {check_in(Precision::tf32, tiles), check_in(Precision::tf32, gradient),
                 check_in(Precision::fp32, {"winograd", 4e-5, check_winograd}),
                 check_in(Precision::fp32, {"reorder", 0, check_repack})});
  return {{}, checks};
}

}  // namespace darkfield
