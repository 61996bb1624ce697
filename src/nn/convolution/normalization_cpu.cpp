// Bias, batch norm and activations in training, forward and backward. Tensors are channels-last,
// and vectors run across channels. Threads take blocks of cells that stay in cache. Each block
// gives float partial sums, which are added in order in double, so no bit depends on the thread
// count.
#include <cmath>

#include "device/cpu/simd_targets.hpp"
#include "nn/convolution/convolution_cpu.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "nn/convolution/normalization_cpu.cpp"
#include <hwy/foreach_target.h>
// Highway needs this after foreach_target.h.
#include "nn/ops/exponential-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace darkfield::cpu::HWY_NAMESPACE {

struct Curve {
  explicit Curve(const ActivationFormula& f)
      : curved(f.curved != 0),
        gated(f.gated != 0),
        a(splat(f.a)),
        b(splat(f.b)),
        c(splat(f.c)),
        d(splat(f.d)) {}

  HWY_INLINE Vector value(Vector x) const {
    if (!curved) return hn::Min(c, x * hn::IfThenElse(x > splat(0), b, a));
    const Vector e = bounded_exp(x), p = e * hn::MulAdd(a, e, b), ratio = (p + c) / (p + d);
    return gated ? x * ratio : ratio;
  }

  HWY_INLINE Vector slope(Vector x) const {
    if (!curved) return hn::IfThenZeroElse(x > c, hn::IfThenElse(x > splat(0), b, a));
    const Vector e = bounded_exp(hn::Max(x, splat(-30))), p = e * hn::MulAdd(a, e, b),
                 inverse = splat(1) / (p + d);
    const Vector rise = e * hn::MulAdd(a + a, e, b) * inverse * inverse * (d - c);
    return gated ? hn::MulAdd(x, rise, (p + c) * inverse) : rise;
  }

  bool curved, gated;
  Vector a, b, c, d;
};

// The rows of `kept`, saved for the backward pass. out = activation((z - mean) * gain + bias).
enum Kept { kMean, kGain, kBias, kInverse, kMeanGradient, kMeanProduct };

// Σx and Σx² of a block of cells. `sums` gets two rows of channels.
void sum_moments(const HostView& z, Interval cells, float* sums) {
  for (std::size_t c = 0; c < z.channels; c += kLanes) {
    const Part part(z.channels - c);
    // Shifted by the batch's first value, so that a large mean does not cancel the variance.
    const Vector origin = part.load(z.data + c);
    Vector first = splat(0), second = splat(0);
    for (std::size_t cell = cells.first; cell < cells.end; ++cell) {
      const Vector x = part.load(z.cell(cell) + c) - origin;
      first = first + x;
      second = hn::MulAdd(x, x, second);
    }
    part.store(first, sums + c);
    part.store(second, sums + z.channels + c);
  }
}

void apply(const ActivationFormula& f, HostView z, const float* kept, Interval cells,
           HostView out) {
  const Curve curve(f);
  for (std::size_t c = 0; c < z.channels; c += kLanes) {
    const Part part(z.channels - c);
    const Vector mean = part.load(kept + kMean * z.channels + c),
                 gain = part.load(kept + kGain * z.channels + c),
                 bias = part.load(kept + kBias * z.channels + c);
    for (std::size_t cell = cells.first; cell < cells.end; ++cell)
      part.store(curve.value(hn::MulAdd(part.load(z.cell(cell) + c) - mean, gain, bias)),
                 out.cell(cell) + c);
  }
}

// Backpropagates through the activation into `to`, which is one of the other two, and sums g and g
// (z - mean).
void sum_gradients(const ActivationFormula& f, HostView z, const float* kept, Interval cells,
                   HostView gradient, HostView to, float* sums) {
  const Curve curve(f);
  for (std::size_t c = 0; c < z.channels; c += kLanes) {
    const Part part(z.channels - c);
    const Vector mean = part.load(kept + kMean * z.channels + c),
                 gain = part.load(kept + kGain * z.channels + c),
                 bias = part.load(kept + kBias * z.channels + c);
    Vector first = splat(0), second = splat(0);
    for (std::size_t cell = cells.first; cell < cells.end; ++cell) {
      const Vector x = part.load(z.cell(cell) + c) - mean;
      const Vector g = part.load(gradient.cell(cell) + c) * curve.slope(hn::MulAdd(x, gain, bias));
      part.store(g, to.cell(cell) + c);
      first = first + g;
      second = hn::MulAdd(g, x, second);
    }
    part.store(first, sums + c);
    part.store(second, sums + z.channels + c);
  }
}

void batch_norm_back(HostView z, const float* kept, Interval cells, HostView gradient) {
  for (std::size_t c = 0; c < z.channels; c += kLanes) {
    const Part part(z.channels - c);
    const Vector mean = part.load(kept + kMean * z.channels + c),
                 gain = part.load(kept + kGain * z.channels + c),
                 level = part.load(kept + kMeanGradient * z.channels + c),
                 tilt = part.load(kept + kMeanProduct * z.channels + c);
    for (std::size_t cell = cells.first; cell < cells.end; ++cell) {
      const Vector x = part.load(z.cell(cell) + c) - mean, g = part.load(gradient.cell(cell) + c);
      part.store(gain * hn::NegMulAdd(x, tilt, g - level), z.cell(cell) + c);
    }
  }
}

void multiply_by_slope(const ActivationFormula& f, HostView in, Interval cells, HostView gradient) {
  const Curve curve(f);
  for (std::size_t cell = cells.first; cell < cells.end; ++cell) {
    for (std::size_t c = 0; c < in.channels; c += kLanes) {
      const Part part(in.channels - c);
      float* g = gradient.cell(cell) + c;
      part.store(part.load(g) * curve.slope(part.load(in.cell(cell) + c)), g);
    }
  }
}

}  // namespace darkfield::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace darkfield::cpu {

HWY_EXPORT(sum_moments);
HWY_EXPORT(apply);
HWY_EXPORT(sum_gradients);
HWY_EXPORT(batch_norm_back);
HWY_EXPORT(multiply_by_slope);

namespace {

using Kept = HWY_NAMESPACE::Kept;

// A batch's cells in blocks whose size does not depend on the threads.
struct Blocks {
  explicit Blocks(const Shape& shape)
      : channels(shape.channels),
        cells(shape.batch * shape.cells()),
        size(std::clamp<std::size_t>(4096 / channels, 32, 256)),
        count(ceil_div(cells, size)) {}

  template <class Body>
  void each(const Body& body) const {
    share(count, cells * ceil_div(channels, 16) * 4, [&](Interval part) {
      for (std::size_t i = part.first; i < part.end; ++i)
        body(i, Interval{i * size, std::min(cells, (i + 1) * size)});
    });
  }

  // `sum` fills two rows of channels for one block. Returns their totals over all blocks.
  template <class Sum>
  std::vector<double> totals(std::vector<float>& partials, const Sum& sum) const {
    const std::size_t length = 2 * channels;
    partials.resize(std::max(partials.size(), count * length));
    each([&](std::size_t i, Interval part) { sum(part, &partials[i * length]); });
    std::vector<double> result(length);
    for (std::size_t i = 0; i < count; ++i) {
#pragma omp simd
      for (std::size_t c = 0; c < length; ++c) result[c] += partials[i * length + c];
    }
    return result;
  }

  std::size_t channels, cells, size, count;
};

}  // namespace

void normalize(const Normalization& n, bool learning, const View& sums, float* values, float* kept,
               const View& out, std::vector<float>& partials) {
  const HostView z(sums), into(out);
  const Blocks blocks(out.shape);
  const std::size_t channels = z.channels;
  const auto count = static_cast<double>(blocks.cells);
  std::vector<double> moments;
  if (n.batch_norm && learning)
    moments = blocks.totals(partials, [&](Interval cells, float* to) {
      HWY_DYNAMIC_DISPATCH(sum_moments)(z, cells, to);
    });
  for (std::size_t c = 0; c < channels; ++c) {
    float* own = values + n.biases + c;
    double mean = 0, inverse = 1, scale = 1;
    if (n.batch_norm) {
      float &rolling_mean = own[2 * channels], &rolling_variance = own[3 * channels];
      double variance = rolling_variance;
      mean = rolling_mean;
      if (learning) {
        const double shift = moments[c] / count;
        mean = z.data[c] + shift;
        variance = std::max(moments[channels + c] / count - shift * shift, 0.0);
        rolling_mean += static_cast<float>(Normalization::kRolling * (mean - rolling_mean));
        rolling_variance +=
            static_cast<float>(Normalization::kRolling *
                               (variance * count / std::max(count - 1, 1.0) - rolling_variance));
      }
      inverse = 1 / std::sqrt(variance + Normalization::kEpsilon);
      scale = own[channels];
    }
    kept[Kept::kMean * channels + c] = static_cast<float>(mean);
    kept[Kept::kGain * channels + c] = static_cast<float>(scale * inverse);
    kept[Kept::kBias * channels + c] = own[0];
    kept[Kept::kInverse * channels + c] = static_cast<float>(inverse);
  }
  const ActivationFormula f = formula(n.activation);
  blocks.each([&](std::size_t, Interval cells) {
    HWY_DYNAMIC_DISPATCH(apply)(f, z, kept, cells, into);
  });
}

void normalize_back(const Normalization& n, const View& sums, float* kept, const View& gradient,
                    float* gradients, std::vector<float>& partials) {
  const HostView z(sums), g(gradient);
  const Blocks blocks(gradient.shape);
  const std::size_t channels = z.channels;
  const auto count = static_cast<double>(blocks.cells);
  const ActivationFormula f = formula(n.activation);
  const std::vector<double> totals = blocks.totals(partials, [&](Interval cells, float* to) {
    HWY_DYNAMIC_DISPATCH(sum_gradients)(f, z, kept, cells, g, n.batch_norm ? g : z, to);
  });
  for (std::size_t c = 0; c < channels; ++c) {
    gradients[n.biases + c] += static_cast<float>(totals[c]);
    if (!n.batch_norm) continue;
    const double inverse = kept[Kept::kInverse * channels + c],
                 product = totals[channels + c] * inverse;
    gradients[n.biases + channels + c] += static_cast<float>(product);
    kept[Kept::kMeanGradient * channels + c] = static_cast<float>(totals[c] / count);
    kept[Kept::kMeanProduct * channels + c] = static_cast<float>(product * inverse / count);
  }
  if (n.batch_norm)
    blocks.each([&](std::size_t, Interval cells) {
      HWY_DYNAMIC_DISPATCH(batch_norm_back)(z, kept, cells, g);
    });
}

void activate_back(Activation activation, const View& in, const View& gradient) {
  const HostView from(in), g(gradient);
  const ActivationFormula f = formula(activation);
  Blocks(gradient.shape).each([&](std::size_t, Interval cells) {
    HWY_DYNAMIC_DISPATCH(multiply_by_slope)(f, from, cells, g);
  });
}

}  // namespace darkfield::cpu
#endif
