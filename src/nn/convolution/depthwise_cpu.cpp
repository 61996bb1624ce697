// Direct depthwise convolution, vectorised across channels. Tensors are channels-last and weights
// [tap][channel]. Threads share the lines of the output. The register tile is one vector of
// channels by kStrip cells along z. With 3 taps at stride 1 or 2, or 5 at stride 1, each input is
// loaded once for all its taps along z; other windows take one load for each FMA.
#include "device/cpu/simd_targets.hpp"
#include "nn/convolution/convolution_cpu.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "nn/convolution/depthwise_cpu.cpp"
#include <hwy/foreach_target.h>
// Highway needs this after foreach_target.h.
#include "device/cpu/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace darkfield::cpu::HWY_NAMESPACE {

constexpr int kStrip = 10;

// Adds kTaps neighbouring taps to a strip whose first input is cell `z` of its line, at index `at`
// of the view. kStride = 0 means the run-time `stride`, with kTaps = 1. kInside promises
// that no input is past an end of the line.
template <int kTaps, int kStride, bool kInside>
HWY_INLINE void add_taps(const HostView& in, std::size_t at, std::size_t z, std::size_t stride,
                         const float* weights, const Part& part, Vector* sums) {
  constexpr int kStep = std::max(kStride, 1);
  const std::size_t spacing = kStride == 0 ? stride : 1, extent = in.space[2];
  Vector factors[kTaps];
#pragma GCC unroll 5
  for (int k = 0; k < kTaps; ++k) factors[k] = load(weights + k * in.channels);
#pragma GCC unroll 32
  for (int i = 0; i < (kStrip - 1) * kStep + kTaps; ++i, z += spacing, at += spacing * in.pitch) {
    if (!kInside && z >= extent) continue;
    const Vector x = part.load(in.data + at);
#pragma GCC unroll 5
    for (int k = 0; k < kTaps; ++k) {
      const int cell = (i - k) / kStep;
      if (i >= k && (i - k) % kStep == 0 && cell < kStrip)
        sums[cell] = hn::MulAdd(x, factors[k], sums[cell]);
    }
  }
}

template <int kTaps, int kStride>
void sweep_line(const HostView in, const Window& window, const float* weights, const float* bias,
                float slope, const Line& line, const HostView out) {
  const Interval xs = taps_inside(window, 0, line.x, in.space[0]);
  const Interval ys = taps_inside(window, 1, line.y, in.space[1]);
  const std::size_t row = in.space[2] * in.pitch, plane = in.space[1] * row;
  const Size3 steps{window.dilation[0] * plane, window.dilation[1] * row, window.dilation[2]};
  const std::size_t corner =
      (line.sample * in.space[0] + input_index(window, 0, line.x, xs.first)) * plane +
      input_index(window, 1, line.y, ys.first) * row;
  const std::size_t width = kStride == 0 ? window.size[2] : kTaps, stride = window.stride[2];
  const std::size_t row_taps = width * in.channels, plane_taps = window.size[1] * row_taps;
  weights += xs.first * plane_taps + ys.first * row_taps;
  float* const out_line = out.line(line.sample, line.x, line.y);
  for (std::size_t z = 0; z < out.space[2]; z += kStrip) {
    const std::size_t cells = out.space[2] - z, first = input_index(window, 2, z, 0);
    const bool inside = kStride > 0 && first < in.space[2] &&
                        input_index(window, 2, z + kStrip - 1, kTaps - 1) < in.space[2];
    for (std::size_t channel = 0; channel < in.channels; channel += kLanes) {
      const Part part(in.channels - channel);
      Vector sums[kStrip];
#pragma GCC unroll 10
      for (Vector& sum : sums) sum = part.load(bias + channel);
      for (std::size_t i = 0; i < xs.size(); ++i) {
        std::size_t at = corner + i * steps[0] + first * in.pitch + channel;
        const float* taps = weights + i * plane_taps + channel;
        for (std::size_t j = 0; j < ys.size(); ++j, at += steps[1], taps += row_taps) {
          if (inside) {
            add_taps<kTaps, kStride, true>(in, at, first, stride, taps, part, sums);
            continue;
          }
          for (std::size_t k = 0; k < width; k += kTaps) {
            add_taps<kTaps, kStride, false>(in, at + k * steps[2] * in.pitch, first + k * steps[2],
                                            stride, taps + k * in.channels, part, sums);
          }
        }
      }
      float* into = out_line + z * out.pitch + channel;
#pragma GCC unroll 10
      for (std::size_t i = 0; i < kStrip; ++i) {
        if (i < cells) part.store(rectify(sums[i], splat(slope)), into + i * out.pitch);
      }
    }
  }
}

void depthwise_lines(const HostView& in, const Window& window, const float* weights,
                     const float* bias, const Epilogue& epilogue, Interval lines,
                     const HostView& out) {
  auto* sweep = sweep_line<1, 0>;
  if (kLanes > 1 && window.dilation[2] == 1 && window.stride[2] <= 2) {
    if (window.size[2] == 3) sweep = window.stride[2] == 1 ? sweep_line<3, 1> : sweep_line<3, 2>;
    if (window.size[2] == 5 && window.stride[2] == 1) sweep = sweep_line<5, 1>;
  }
  Line line(lines.first, out.space);
  for (std::size_t i = lines.first; i < lines.end; ++i, line.advance(out.space)) {
    sweep(in, window, weights, bias, epilogue.slope(), line, out);
    epilogue.finish({i * out.space[2], (i + 1) * out.space[2]}, {0, out.channels});
  }
}

}  // namespace darkfield::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace darkfield::cpu {

HWY_EXPORT(depthwise_lines);

namespace {

class DepthwiseConvolution final : public HostConvolution {
 public:
  DepthwiseConvolution(Allocator& allocator, const Convolution& convolution, const Filters& filters)
      : HostConvolution(allocator, convolution, filters, filters.weights.size()) {
    pack_panel(filters.weights.data(), c_.out.channels, 1, c_.filter_size(), host(weights_));
  }

  void run(const ConvolutionJob& job, const Shape& out, const Array<float>&) override {
    const std::size_t vectors = out.batch * out.cells() * ceil_div(out.channels, 16);
    const auto sweep = HWY_DYNAMIC_DISPATCH(depthwise_lines);
    share(line_count(out), 2 * vectors * c_.filter_size(), [&](Interval lines) {
      sweep(job.in, c_.window, job.weights, job.bias, job.epilogue, lines, job.out);
    });
  }

  Pass reload(const Array<float>& values, const WeightLayout& layout) override {
    return [this, &values, layout] {
      repack({c_, layout, WeightLayout::depthwise(c_)}, host(values), host(weights_));
    };
  }
};

}  // namespace

std::unique_ptr<BoundConvolution> bind_depthwise(Allocator& allocator,
                                                 const Convolution& convolution,
                                                 const Filters& filters) {
  return std::make_unique<DepthwiseConvolution>(allocator, convolution, filters);
}

}  // namespace darkfield::cpu
#endif
