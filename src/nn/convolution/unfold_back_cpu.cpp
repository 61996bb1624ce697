// The backward passes of operators that slide a window.
#include "device/cpu/simd_targets.hpp"
#include "nn/ops/training_cpu.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "nn/convolution/unfold_back_cpu.cpp"
#include <hwy/foreach_target.h>
// Highway needs this after foreach_target.h.
#include "device/cpu/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace darkfield::cpu::HWY_NAMESPACE {

HWY_INLINE void clear_cells(const HostView& tensor, Interval cells) {
  if (tensor.pitch == tensor.channels)
    return void(std::fill(tensor.cell(cells.first), tensor.cell(cells.end), 0.0F));
  for (std::size_t cell = cells.first; cell < cells.end; ++cell)
    std::fill_n(tensor.cell(cell), tensor.channels, 0.0F);
}

// The output whose `tap` looks at `input`, or one past all outputs.
HWY_INLINE std::size_t output_index(const Window& window, int axis, std::size_t input,
                                    std::size_t tap) {
  const std::size_t padded = input + window.before[axis], reach = tap * window.dilation[axis];
  return padded < reach || (padded - reach) % window.stride[axis] != 0
             ? SIZE_MAX
             : (padded - reach) / window.stride[axis];
}

// Each line of the input collects from the lines of windows that cross it.
void unfold_back_lines(const float* matrix, const Window& window, const Size3& out_space,
                       std::size_t groups, Interval lines, HostView to) {
  const std::size_t channels = to.channels / groups, taps = volume(window.size);
  clear_cells(to, {lines.first * to.space[2], lines.end * to.space[2]});
  Line line(lines.first, to.space);
  for (std::size_t n = lines.first; n < lines.end; ++n, line.advance(to.space)) {
    for (std::size_t ij = 0; ij < window.size[0] * window.size[1]; ++ij) {
      const std::size_t x = output_index(window, 0, line.x, ij / window.size[1]),
                        y = output_index(window, 1, line.y, ij % window.size[1]);
      if (x >= out_space[0] || y >= out_space[1]) continue;
      const std::size_t first_row =
          ((line.sample * out_space[0] + x) * out_space[1] + y) * out_space[2];
      for (std::size_t z = 0; z < out_space[2]; ++z) {
        const Interval zs = taps_inside(window, 2, z, to.space[2]);
        for (std::size_t k = zs.first; k < zs.end; ++k) {
          const float* from =
              matrix + (first_row + z) * taps * to.channels + (ij * window.size[2] + k) * channels;
          float* into = to.cell(n * to.space[2] + input_index(window, 2, z, k));
          for (std::size_t group = 0; group < groups;
               ++group, from += taps * channels, into += channels) {
            for (std::size_t c = 0; c < channels; c += kLanes) {
              const Part part(channels - c);
              part.store(part.load(into + c) + part.load(from + c), into + c);
            }
          }
        }
      }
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

HWY_EXPORT(unfold_back_lines);
HWY_EXPORT(max_pool_back_sample);

void unfold_back(const float* matrix, const Window& window, const Size3& out_space,
                 std::size_t groups, const View& in_gradient) {
  const HostView to(in_gradient);
  share(line_count(in_gradient.shape), in_gradient.shape.count() / 2, [&](Interval lines) {
    HWY_DYNAMIC_DISPATCH(unfold_back_lines)(matrix, window, out_space, groups, lines, to);
  });
}

void max_pool_back(const View& in, const Window& window, const View& out, const View& out_gradient,
                   const View& in_gradient) {
  const HostView input(in), output(out), from(out_gradient), to(in_gradient);
  share(out.shape.batch, out.shape.count() * volume(window.size) / 2, [&](Interval samples) {
    for (std::size_t sample = samples.first; sample < samples.end; ++sample)
      HWY_DYNAMIC_DISPATCH(max_pool_back_sample)(input, window, output, from, to, sample);
  });
}

}  // namespace darkfield::cpu
#endif
