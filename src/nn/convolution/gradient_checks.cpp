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

// If the backend has a kernel for it. Each product of the forward pass is taken back in turn.
void input_gradient(const TensorTrial& trial, Convolution c) {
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
  bound->pass(tensor(trial, c.out, upstream), &total, total, trial.whole.array({}))();
  compare(trial, total, expected);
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
