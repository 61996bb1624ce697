// The self-test of a convolution's gradients.
#include <numeric>

#include "nn/convolution/checks.hpp"

namespace darkfield::selftest {
namespace {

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

// Where the gradient meets the slope of the layer before, whose sums over the batch it then takes.
enum class Slope { none, at_sums, at_output };

// The sums of `values`, and of their products with `z`, for each channel.
void compare_sums(const TensorTrial& trial, const BatchSums& sums, std::size_t channels,
                  const Values& values, const Values& z) {
  std::vector<float> parts(2 * sums.parts * channels);
  sums.partials->download(parts);
  Values found(2 * channels), expected(found);
  for (std::size_t i = 0; i < parts.size(); ++i) found[i % found.size()] += parts[i];
  for (std::size_t i = 0; i < values.size(); ++i) {
    expected[i % channels] += values[i];
    expected[channels + i % channels] += values[i] * z[i];
  }
  trial.whole.compare(found, expected);
}

// If the backend has a kernel for it. Each product of the forward pass is taken back in turn.
void input_gradient(const TensorTrial& trial, Convolution c, Slope slope = Slope::none) {
  c.precision = trial.precision;
  const auto bound = trial.backend().ops<ConvolutionOps>().bind_input_gradient(c, 1U << 30);
  if (bound == nullptr) return;
  const std::size_t taps = volume(c.window.size), channels = c.in.channels / c.groups,
                    filters = c.out.channels / c.groups;
  const Values weights = random_values(c.out.channels * c.filter_size(), 1),
               upstream = random_values(c.out.count(), 2);
  Values expected = random_values(c.in.count(), 3), indices(expected.size());
  const View total = tensor(trial, c.in, expected);
  std::iota(indices.begin(), indices.end(), 0.0);
  const Values sources = reference_windows(c.in, indices, c.window, c.out.space, -1);
  for (std::size_t i = 0; i < sources.size(); ++i) {
    const auto [cell, tap, channel] = unflatten(i, {1, taps, c.in.channels});
    for (std::size_t n = 0; n < filters && sources[i] >= 0; ++n) {
      const std::size_t filter = channel / channels * filters + n;
      expected[static_cast<std::size_t>(sources[i])] +=
          upstream[cell * c.out.channels + filter] *
          weights[(filter * channels + channel % channels) * taps + tap];
    }
  }
  bound->reload(trial.whole.array(weights), WeightLayout::as_given(c))();
  if (slope == Slope::none) {
    bound->pass(tensor(trial, c.out, upstream), &total, total, trial.whole.array({}))();
    return compare(trial, total, expected);
  }

  // A mean of 0.5, a gain of 2 and a bias of 1 leave the sign of z as it is.
  const Values z = random_values(expected.size(), 4), out = random_values(expected.size(), 5);
  Values kept;
  for (const double row : {0.5, 2.0, 1.0}) kept.insert(kept.end(), c.in.channels, row);
  Array<float> partials(trial.backend());
  BatchSums sums{&partials,
                 0,
                 tensor(trial, c.in, z),
                 slope == Slope::at_output ? tensor(trial, c.in, out) : View{},
                 &trial.whole.array(kept),
                 Activation::leaky};
  bound->fused_pass(tensor(trial, c.out, upstream),
                    {.out = total, .residual = total, .sums = &sums})();
  for (std::size_t i = 0; i < z.size(); ++i)
    expected[i] *= (slope == Slope::at_output ? out : z)[i] > 0 ? 1 : 0.1;
  compare(trial, total, expected);
  compare_sums(trial, sums, c.in.channels, expected, z);
}

}  // namespace

void check_input_gradient(const TensorTrial& trial) {
  const Window halving{.size = {3, 3, 3}, .stride = {2, 2, 2}, .before = {1, 1, 1}};
  if (trial.backend().opencl() == nullptr)
    trial.whole.finding.skipped = "the CPU uses its convolution";
  input_gradient(trial, convolution_of({2, 8, {1, 5, 7}}, 16, kThree));
  input_gradient(trial, convolution_of({1, 8, {4, 5, 6}}, 8, halving));
  input_gradient(trial, convolution_of({2, 6, {2, 7, 4}}, 10, kStrided, 2));
}

void check_batch_sums(const TensorTrial& trial) {
  Convolution c = convolution_of({2, 40, {1, 9, 15}}, 8, {});
  with_every_tile(trial, [&] { input_gradient(trial, c, Slope::at_output); });
  input_gradient(
      trial,
      convolution_of({2, 8, {1, 7, 6}}, 8, {kThree.size, {1, 2, 2}, {1, 1, 1}, kThree.before}),
      Slope::at_sums);

  c.precision = trial.precision;
  c.activation = Activation::linear;
  const std::vector<float> weights = random_floats(c.out.channels * c.filter_size(), 1),
                           bias(c.out.channels);
  const Values in = random_values(c.in.count(), 2),
               z = reference_convolution(c, in, {weights, bias});
  Array<float> partials(trial.backend());
  BatchSums moments{&partials};
  const auto bound =
      bind_convolution(trial.backend(), c, {weights, bias}, ConvolutionMethod::direct, 0);
  bound->fused_pass(tensor(trial, c.in, in), {.out = output(trial, c.out), .sums = &moments})();
  compare_sums(trial, moments, c.out.channels, z, z);
}

void check_depthwise_back(const TensorTrial& trial) {
  for (const Convolution& c : {convolution_of({2, 8, {1, 5, 7}}, 8, kThree, 8),
                               convolution_of({1, 7, {4, 5, 3}}, 7, kUneven, 7)}) {
    weight_gradient(trial, c);
    input_gradient(trial, c);
  }
}

void check_weight_gradient(const TensorTrial& trial) {
  with_every_tile(trial, [&] {
    weight_gradient(trial, convolution_of({3, 8, {3, 5, 5}}, 40, kStrided));
    weight_gradient(trial, convolution_of({2, 6, {2, 5, 3}}, 10, kStrided, 2));
  });
  trial.whole.retune({"pad_values=0"});
  weight_gradient(trial, convolution_of({2, 9, {1, 5, 7}}, 8, kThree));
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

}  // namespace darkfield::selftest
