// Max pooling on the CPU, with a vector across channels.
#include <cfloat>

#include "device/cpu/simd_targets.hpp"
#include "nn/ops/max_pool.hpp"
#include "nn/ops/view_cpu.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "nn/ops/max_pool_cpu.cpp"
#include <hwy/foreach_target.h>
// Highway needs this after foreach_target.h.
#include "device/cpu/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace darkfield::cpu::HWY_NAMESPACE {

// The maxima of kBoxes windows at once, for instruction-level parallelism. The windows start
// `spacing` floats apart, and each has `counts` cells at strides of `steps` floats.
template <int kBoxes>
HWY_INLINE void greatest(const float* corner, std::size_t spacing, const Size3& counts,
                         const Size3& steps, const Part& part, float* into,
                         std::size_t into_spacing) {
  Vector most[kBoxes];
#pragma GCC unroll 8
  for (Vector& each : most) each = splat(-FLT_MAX);
  for (std::size_t i = 0; i < counts[0]; ++i) {
    for (std::size_t j = 0; j < counts[1]; ++j) {
      for (std::size_t k = 0; k < counts[2]; ++k) {
        const float* cell = corner + i * steps[0] + j * steps[1] + k * steps[2];
#pragma GCC unroll 8
        for (int b = 0; b < kBoxes; ++b) most[b] = hn::Max(part.load(cell + b * spacing), most[b]);
      }
    }
  }
#pragma GCC unroll 8
  for (int b = 0; b < kBoxes; ++b) part.store(most[b], into + b * into_spacing);
}

void max_pool_lines(const HostView& in, const Window& window, Interval lines, const HostView& out) {
  const Size3 steps{window.dilation[0] * in.space[1] * in.space[2] * in.pitch,
                    window.dilation[1] * in.space[2] * in.pitch, window.dilation[2] * in.pitch};
  constexpr std::size_t kStrip = 8;
  const std::size_t channels = out.channels, spacing = window.stride[2] * in.pitch;
  Line line(lines.first, out.space);
  for (std::size_t i = lines.first; i < lines.end; ++i, line.advance(out.space)) {
    const Interval xs = taps_inside(window, 0, line.x, in.space[0]);
    const Interval ys = taps_inside(window, 1, line.y, in.space[1]);
    const float* from = xs.size() * ys.size() == 0
                            ? in.data
                            : in.line(line.sample, input_index(window, 0, line.x, xs.first),
                                      input_index(window, 1, line.y, ys.first));
    for (std::size_t z = 0; z < out.space[2]; ++z) {
      const Interval zs = taps_inside(window, 2, z, in.space[2]);
      const Size3 counts{xs.size(), ys.size(), zs.size()};
      const float* corner =
          zs.size() == 0 ? from : from + input_index(window, 2, z, zs.first) * in.pitch;
      float* into = out.cell(i * out.space[2] + z);
      if (channels < kStrip * kLanes && z + kStrip <= out.space[2] && zs.size() == window.size[2] &&
          input_index(window, 2, z + kStrip - 1, zs.end - 1) < in.space[2]) {
        for (std::size_t c = 0; c < channels; c += kLanes)
          greatest<kStrip>(corner + c, spacing, counts, steps, Part(channels - c), into + c,
                           out.pitch);
        z += kStrip - 1;
        continue;
      }
      std::size_t c = 0;
      for (; c + 4 * kLanes <= channels; c += 4 * kLanes)
        greatest<4>(corner + c, kLanes, counts, steps, Part(kLanes), into + c, kLanes);
      for (; c < channels; c += kLanes)
        greatest<1>(corner + c, 0, counts, steps, Part(channels - c), into + c, 0);
    }
  }
}

void max_pool_back_sample(HostView in, const Window window, HostView out, HostView from,
                          HostView to, std::size_t sample) {
  clear_cells(to, {sample * volume(to.space), (sample + 1) * volume(to.space)});
  std::size_t cell = sample * volume(out.space);
  for (Line line(cell / out.space[2], out.space); line.sample == sample; line.advance(out.space)) {
    const Interval xs = taps_inside(window, 0, line.x, in.space[0]),
                   ys = taps_inside(window, 1, line.y, in.space[1]);
    for (std::size_t z = 0; z < out.space[2]; ++z, ++cell) {
      const Interval zs = taps_inside(window, 2, z, in.space[2]);
      for (std::size_t c = 0; c < out.channels; c += kLanes) {
        const Part part(out.channels - c);
        const Vector most = part.load(out.cell(cell) + c);
        Vector left = part.load(from.cell(cell) + c);
        for (std::size_t i = xs.first; i < xs.end; ++i) {
          for (std::size_t j = ys.first; j < ys.end; ++j) {
            const std::size_t row =
                ((sample * in.space[0] + input_index(window, 0, line.x, i)) * in.space[1] +
                 input_index(window, 1, line.y, j)) *
                in.space[2];
            for (std::size_t k = zs.first; k < zs.end; ++k) {
              const std::size_t at = row + input_index(window, 2, z, k);
              const auto wins = part.load(in.cell(at) + c) == most;
              part.store(part.load(to.cell(at) + c) + hn::IfThenElseZero(wins, left),
                         to.cell(at) + c);
              left = hn::IfThenZeroElse(wins, left);
            }
          }
        }
      }
    }
  }
}

}  // namespace darkfield::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace darkfield::cpu {

HWY_EXPORT(max_pool_lines);
HWY_EXPORT(max_pool_back_sample);

}  // namespace darkfield::cpu

namespace darkfield {
using namespace cpu;

Pass MaxPool::forward_on_cpu(const Binding& binding) const {
  return [window = window, in = binding.in[0], out = binding.out] {
    const HostView from(in), into(out);
    share(line_count(out.shape), out.shape.count() * volume(window.size) / 4, [&](Interval lines) {
      HWY_DYNAMIC_DISPATCH(max_pool_lines)(from, window, lines, into);
    });
  };
}

Pass MaxPool::backward_on_cpu(const Binding& binding, const View& to) const {
  return [window = window, b = binding, to] {
    const HostView in(b.in[0]), out(b.out), from(b.out_gradient), into(to);
    share(b.out.shape.batch, b.out.shape.count() * volume(window.size) / 2, [&](Interval samples) {
      for (std::size_t sample = samples.first; sample < samples.end; ++sample)
        HWY_DYNAMIC_DISPATCH(max_pool_back_sample)(in, window, out, from, into, sample);
    });
  };
}

}  // namespace darkfield
#endif
