// A tensor seen from the host, and where windows fall on it.
#pragma once

#include "device/cpu/host_buffer.hpp"
#include "device/cpu/sharing.hpp"
#include "nn/ops/view.hpp"

namespace darkfield::cpu {

// A line is the cells that differ only in z.
struct Line {
  Line(std::size_t index, const Size3& space)
      : sample(index / (space[0] * space[1])),
        x(index / space[1] % space[0]),
        y(index % space[1]) {}

  void advance(const Size3& space) {
    if (++y < space[1]) return;
    y = 0;
    if (++x < space[0]) return;
    x = 0;
    ++sample;
  }

  std::size_t sample, x, y;
};

struct HostView {
  HostView() = default;
  explicit HostView(const View& view)
      : data(view.array != nullptr ? host(*view.array) + view.offset : nullptr),
        pitch(view.pitch),
        channels(view.shape.channels),
        space(view.shape.space) {}

  // `index` counts through the batch.
  float* cell(std::size_t index) const { return data + index * pitch; }
  float* line(std::size_t sample, std::size_t x, std::size_t y) const {
    return cell(((sample * space[0] + x) * space[1] + y) * space[2]);
  }

  float* data = nullptr;
  std::size_t pitch = 0;
  std::size_t channels = 0;
  Size3 space{};
};

inline void clear_cells(const HostView& tensor, Interval cells) {
  if (tensor.pitch == tensor.channels)
    return void(std::fill(tensor.cell(cells.first), tensor.cell(cells.end), 0.0F));
  for (std::size_t cell = cells.first; cell < cells.end; ++cell)
    std::fill_n(tensor.cell(cell), tensor.channels, 0.0F);
}

inline std::size_t line_count(const Shape& shape) {
  return shape.batch * shape.space[0] * shape.space[1];
}

// The input index that a tap of an output reads. A negative index wraps around, so one unsigned
// comparison is the bounds check.
inline std::size_t input_index(const Window& window, int axis, std::size_t output,
                               std::size_t tap) {
  return output * window.stride[axis] + tap * window.dilation[axis] - window.before[axis];
}

// The taps of an output that fall inside an input of `extent`.
inline Interval taps_inside(const Window& window, int axis, std::size_t output,
                            std::size_t extent) {
  Interval taps{0, window.size[axis]};
  while (taps.size() > 0 && input_index(window, axis, output, taps.first) >= extent) ++taps.first;
  while (taps.size() > 0 && input_index(window, axis, output, taps.end - 1) >= extent) --taps.end;
  return taps;
}

}  // namespace darkfield::cpu
