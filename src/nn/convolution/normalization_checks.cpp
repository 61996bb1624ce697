// The self-test of bias and batch norm. Backward passes are compared with finite differences.
#include "nn/convolution/checks.hpp"

namespace darkfield::selftest {
namespace {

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

void check_normalization(const TensorTrial& trial, bool batch_norm) {
  ConvolutionOps& ops = trial.backend().ops<ConvolutionOps>();
  const Normalization norm{Activation::swish, batch_norm, kBefore};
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
    for (std::size_t c = 0; batch_norm && c < channels; ++c) {
      const auto [mean, variance] = moments_of(z, c, channels);
      p[2 * channels + c] = std::lerp(p[2 * channels + c], mean, Normalization::kRolling);
      p[3 * channels + c] =
          std::lerp(p[3 * channels + c], variance * cells / (cells - 1), Normalization::kRolling);
    }
    trial.whole.compare(values, after_others(p));
  }
}

// A residual of half the channels, read at every other cell along z, and a leaky rectifier.
void check_residual(const TensorTrial& trial) {
  ConvolutionOps& ops = trial.backend().ops<ConvolutionOps>();
  const Normalization norm{Activation::linear, true, 0, {1, 1, 2}, Activation::leaky};
  const Shape shape{3, 16, {1, 3, 3}}, other{3, 8, {1, 3, 6}};
  const Values z = random_values(shape.count(), 1), p = random_values(4 * shape.channels, 2),
               upstream = random_values(shape.count(), 3);
  // Far from the rectifier's corner, which a rounding could otherwise cross.
  Values added = random_values(other.count(), 4), shifted = p;
  for (double& value : added) value = std::copysign(12, value);
  for (std::size_t c = 0; c < shape.channels; ++c) shifted[c] = c % 2 == 0 ? 4 : -4;
  const Combination sum{.a = {{.shape = shape}},
                        .b = {.view = {.shape = other}, .step = norm.residual_step},
                        .activation = norm.last};
  const auto of_branch = [&](const Values& x) {
    return reference_combination(sum, x, added, shape);
  };
  const auto of_sums = [&](const Values& x) {
    return of_branch(normalized(x, shifted, norm, true));
  };

  const NormalizedTensors t{tensor(trial, shape, z, 0),
                            &trial.whole.array(Values(Normalization::kKept * shape.channels)),
                            output(trial, shape), tensor(trial, other, added)};
  const View gradient = tensor(trial, shape, upstream);
  ops.normalize(norm, true, t, trial.whole.array(shifted))();
  compare(trial, t.out, of_sums(z));
  ops.normalize_back(norm, t, gradient, trial.whole.array(p))();
  compare(trial, t.sums, reference_gradient(of_sums, z, upstream));
  compare(trial, gradient,
          reference_gradient(of_branch, normalized(z, shifted, norm, true), upstream));
}

}  // namespace

void check_bias(const TensorTrial& trial) {
  check_normalization(trial, false);
}

void check_batch_norm(const TensorTrial& trial) {
  check_normalization(trial, true);
  if (trial.backend().opencl() != nullptr) check_residual(trial);
}

}  // namespace darkfield::selftest
