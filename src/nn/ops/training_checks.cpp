// The operators of training. A backward pass is held to differences of the forward reference.
#include <numeric>

#include "device/trial.hpp"
#include "nn/ops/training_ops.hpp"
#include "nn/reference.hpp"

namespace darkfield::selftest {
namespace {

const Window kStrided{{2, 3, 3}, {1, 2, 1}, {1, 1, 2}, {1, 1, 2}};
constexpr std::array<std::size_t, 2> kBothWidths{3, 4};
// A layer's parameters follow so many of other layers, which must stay as they are.
constexpr std::size_t kBefore = 5;

Values after_others(Values values) {
  values.insert(values.begin(), kBefore, 0.5);
  return values;
}

template <Precision kPrecision>
void check_weight_gradient(Trial& trial) {
  for (Convolution c : {convolution_of({3, 4, {3, 5, 5}}, 36, kStrided),
                        convolution_of({2, 6, {2, 5, 3}}, 10, kStrided, 2)}) {
    c.precision = kPrecision;
    const Values in = random_values(c.in.count(), 1), upstream = random_values(c.out.count(), 2);
    const Values windows = reference_windows(c.in, in, c.window, c.out.space);
    const std::size_t taps = volume(c.window.size), channels = c.in.channels / c.groups,
                      filters = c.out.channels / c.groups;
    Values expected = random_values(c.out.channels * c.filter_size(), 3);
    const Array<float>& gradients = trial.array(after_others(expected));
    for (std::size_t i = 0; i < expected.size(); ++i) {
      const auto [group, tap, channel] = unflatten(i / filters, {c.groups, taps, channels});
      for (std::size_t cell = 0; cell < c.out.batch * c.out.cells(); ++cell) {
        expected[i] += windows[(cell * taps + tap) * c.in.channels + group * channels + channel] *
                       upstream[cell * c.out.channels + group * filters + i % filters];
      }
    }
    const auto bound = trial.backend().ops<TrainingOps>().bind_weight_gradient(c);
    bound->add(tensor(trial, c.in, in), tensor(trial, c.out, upstream), gradients, kBefore);
    trial.compare(gradients, after_others(expected));
  }
}

void check_windows_back(Trial& trial) {
  TrainingOps& ops = trial.backend().ops<TrainingOps>();
  for (const std::size_t channels : kBothWidths) {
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
    const auto pool = [&](const Values& x) {
      return reference_max_pool(c.in, x, c.window, c.out.space);
    };
    const Values in = random_values(c.in.count(), 1), of_pool = random_values(c.out.count(), 2),
                 of_windows = random_values(unfold(in).size(), 3);
    const View folded = output(trial, c.in), spread = output(trial, c.in);
    ops.unfold_back(trial.array(of_windows), c.window, c.out.space, groups, folded);
    ops.max_pool_back(tensor(trial, c.in, in), c.window, tensor(trial, c.out, pool(in)),
                      tensor(trial, c.out, of_pool), spread);
    compare(trial, folded, reference_gradient(unfold, in, of_windows));
    compare(trial, spread, reference_gradient(pool, in, of_pool));
  }
}

void check_combine_back(Trial& trial) {
  TrainingOps& ops = trial.backend().ops<TrainingOps>();
  for (std::size_t i = 0; i < kActivations.size(); ++i) {
    const Shape small{2, kBothWidths.at(i % 2), {1, 2, 3}}, large{2, small.channels, {1, 3, 5}};
    const Values in = random_values(small.count(), 1), upstream = random_values(large.count(), 2);
    const Operand stretched{.view = output(trial, small), .scale = 7, .repeat = {1, 2, 2}};
    const Combination c{.a = stretched, .activation = kActivations.at(i)};
    const View gradient = tensor(trial, large, upstream);
    ops.activate_back(c.activation,
                      tensor(trial, large, reference_combination({stretched}, in, {}, large)),
                      gradient);
    ops.operand_back(gradient, stretched);
    const auto forward = [&](const Values& x) { return reference_combination(c, x, {}, large); };
    compare(trial, stretched.view, reference_gradient(forward, in, upstream));
  }
}

void check_softmax_back(Trial& trial) {
  const Shape shape{2, 6, {1, 3, 5}};
  const auto forward = [&](const Values& x) { return reference_softmax(shape, x, 3, 0.5); };
  const Values in = random_values(shape.count(), 1), upstream = random_values(shape.count(), 2);
  const View gradient = output(trial, shape);
  trial.backend().ops<TrainingOps>().softmax_back(tensor(trial, shape, forward(in)), 3, 0.5F,
                                                  tensor(trial, shape, upstream), gradient);
  compare(trial, gradient, reference_gradient(forward, in, upstream));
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
void check_normalization(Trial& trial) {
  TrainingOps& ops = trial.backend().ops<TrainingOps>();
  const Normalization norm{Activation::swish, kBatchNorm, kBefore};
  for (const std::size_t channels : kBothWidths) {
    const Shape shape{3, channels, {1, 5, 7}};
    const Values z = random_values(shape.count(), 1), upstream = random_values(shape.count(), 3);
    Values p = random_values(4 * channels, 2);
    for (std::size_t c = 3 * channels; c < p.size(); ++c) p[c] += 1.5;
    const View sums = tensor(trial, shape, z, 0), out = output(trial, shape),
               gradient = tensor(trial, shape, upstream);
    const Array<float>& kept = trial.array(Values(Normalization::kKept * channels));
    const Array<float>& values = trial.array(after_others(p));
    const Array<float>& gradients = trial.array(after_others(Values(p.size())));
    for (const bool learning : {false, true}) {
      ops.normalize(norm, learning, sums, values, kept, out);
      compare(trial, out, normalized(z, p, norm, learning));
    }
    ops.normalize_back(norm, sums, kept, gradient, gradients);
    const auto of_sums = [&](const Values& x) { return normalized(x, p, norm, true); };
    const auto of_parameters = [&](const Values& x) { return normalized(z, x, norm, true); };
    compare(trial, gradient, reference_gradient(of_sums, z, upstream));
    trial.compare(gradients, after_others(reference_gradient(of_parameters, p, upstream)));

    const auto cells = static_cast<double>(shape.batch * shape.cells());
    for (std::size_t c = 0; kBatchNorm && c < channels; ++c) {
      const auto [mean, variance] = moments_of(z, c, channels);
      p[2 * channels + c] = std::lerp(p[2 * channels + c], mean, Normalization::kRolling);
      p[3 * channels + c] =
          std::lerp(p[3 * channels + c], variance * cells / (cells - 1), Normalization::kRolling);
    }
    trial.compare(values, after_others(p));
  }
}

void check_dropout(Trial& trial) {
  constexpr std::uint32_t kKey = 77;
  const Shape shape{3, 7, {1, 5, 3}};
  Values values = random_values(shape.count(), 1);
  const View out = output(trial, shape);
  trial.backend().ops<TrainingOps>().dropout(tensor(trial, shape, values), 0.25F, kKey, out);
  for (std::uint32_t i = 0; i < values.size(); ++i)
    values[i] = dropout_draw(kKey, i) >= 1U << 30 ? values[i] / 0.75 : 0;
  compare(trial, out, values);
}

}  // namespace

std::vector<Check> training_checks() {
  return {{"weight-gradient", 1e-5, {check_weight_gradient<Precision::fp32>}},
          {"weight-gradient-tf32", 4e-3, {check_weight_gradient<Precision::tf32>}},
          {"pools-back", 1e-5, {check_windows_back}},
          {"combine-back", 2e-5, {check_combine_back}},
          {"softmax-back", 1e-5, {check_softmax_back}},
          {"bias", 2e-5, {check_normalization<false>}},
          {"batch-norm", 2e-5, {check_normalization<true>}},
          {"dropout", 1e-6, {check_dropout}}};
}

}  // namespace darkfield::selftest
