// im2col and col2im on the CPU.
#include "device/cpu/simd_targets.hpp"
#include "nn/convolution/convolution_cpu.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "nn/convolution/unfold_cpu.cpp"
#include <hwy/foreach_target.h>
// Highway needs this after foreach_target.h.
#include "device/cpu/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace darkfield::cpu::HWY_NAMESPACE {

// A null `from` gives zeros.
HWY_INLINE void copy_rows(const float* from, std::size_t from_pitch, float* into,
                          std::size_t into_pitch, std::size_t rows, std::size_t length) {
  const std::size_t whole = (length - 1) / kLanes * kLanes;
  const Part last(length - whole);
  if (from == nullptr) {
    for (std::size_t row = 0; row < rows; ++row, into += into_pitch) {
      for (std::size_t i = 0; i < whole; i += kLanes) store(splat(0), into + i);
      last.store(splat(0), into + whole);
    }
    return;
  }
  for (std::size_t row = 0; row < rows; ++row, from += from_pitch, into += into_pitch) {
    for (std::size_t i = 0; i < whole; i += kLanes) store(load(from + i), into + i);
    last.store(last.load(from + whole), into + whole);
  }
}

// im2col by runs of cells along z. A run is one cell whose window crosses an end of the line, or
// all the interior cells.
void unfold_runs(const HostView& in, const Window& window, const Size3& out_space, Interval rows,
                 Interval columns, float* block, std::size_t pitch) {
  const std::size_t reach = window.reach(2);
  const std::size_t padded = in.space[2] + window.before[2];
  const Interval inner{
      ceil_div(window.before[2], window.stride[2]),
      std::min(out_space[2], padded > reach ? ceil_div(padded - reach, window.stride[2]) : 0)};
  const bool taps_adjoin = in.pitch == in.channels && window.dilation[2] == 1;
  const Size3 first_tap = unflatten(columns.first / in.channels, window.size);
  const std::size_t first_channel = columns.first % in.channels;

  Line line(rows.first / out_space[2], out_space);
  std::size_t z = rows.first % out_space[2];
  for (std::size_t left = rows.size(); left > 0;) {
    const bool is_inner = z >= inner.first && z < inner.end;
    const std::size_t run = is_inner ? std::min(left, inner.end - z) : 1;
    auto [i, j, k] = first_tap;
    for (std::size_t done = 0, channel = first_channel; done < columns.size(); channel = 0) {
      const std::size_t taps = is_inner && taps_adjoin ? window.size[2] - k : 1;
      const std::size_t length = std::min(taps * in.channels - channel, columns.size() - done);
      const Size3 at{input_index(window, 0, line.x, i), input_index(window, 1, line.y, j),
                     input_index(window, 2, z, k)};
      const bool inside = at[0] < in.space[0] && at[1] < in.space[1] && at[2] < in.space[2];
      copy_rows(inside ? in.line(line.sample, at[0], at[1]) + at[2] * in.pitch + channel : nullptr,
                window.stride[2] * in.pitch, block + done, pitch, run, length);
      done += length;
      k += taps;
      if (k < window.size[2]) continue;
      k = 0;
      if (++j < window.size[1]) continue;
      j = 0;
      ++i;
    }
    block += run * pitch;
    left -= run;
    z += run;
    if (z == out_space[2]) {
      z = 0;
      line.advance(out_space);
    }
  }
}

// The output whose `tap` reads `input`, or SIZE_MAX if there is none.
HWY_INLINE std::size_t output_index(const Window& window, int axis, std::size_t input,
                                    std::size_t tap) {
  const std::size_t padded = input + window.before[axis], reach = tap * window.dilation[axis];
  return padded < reach || (padded - reach) % window.stride[axis] != 0
             ? SIZE_MAX
             : (padded - reach) / window.stride[axis];
}

// col2im as a gather: each input line sums the lines of windows that cross it.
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

}  // namespace darkfield::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace darkfield::cpu {

HWY_EXPORT(unfold_runs);
HWY_EXPORT(unfold_back_lines);

void unfold_block(const HostView& in, const Window& window, const Size3& out_space, Interval rows,
                  Interval columns, float* block, std::size_t pitch) {
  HWY_DYNAMIC_DISPATCH(unfold_runs)(in, window, out_space, rows, columns, block, pitch);
}

void unfold_back(const float* matrix, const Window& window, const Size3& out_space,
                 std::size_t groups, const View& in_gradient) {
  const HostView to(in_gradient);
  share(line_count(in_gradient.shape), in_gradient.shape.count() / 2, [&](Interval lines) {
    HWY_DYNAMIC_DISPATCH(unfold_back_lines)(matrix, window, out_space, groups, lines, to);
  });
}

}  // namespace darkfield::cpu
#endif
