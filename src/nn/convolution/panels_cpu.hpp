// The GEMM inside the CPU's convolutions. Weights are packed into panels of a few vectors of
// filters, each [depth][filter] with no padding, so that the micro-kernel reads them sequentially.
#pragma once

#include <cstddef>

#include "base/geometry.hpp"
#include "device/cpu/sharing.hpp"

namespace darkfield::cpu {

// out = rectify(in * weights + addend), for one panel.
struct PanelProduct {
  const float* in = nullptr;
  std::size_t in_pitch = 0;
  const float* weights = nullptr;
  float* out = nullptr;
  std::size_t out_pitch = 0;
  std::size_t rows = 0;
  std::size_t columns = 0;
  std::size_t depth = 0;
  const float* addend = nullptr;  // the bias, `out` itself, or null
  std::size_t addend_pitch = 0;
  float slope = 1;
  const float* upcoming = nullptr;  // the next product's weights, to prefetch
};

// How the SIMD target in use at construction cuts `filters` into panels.
class Panels {
 public:
  // Kernels read up to this many floats past the last weight, and ignore them.
  static constexpr std::size_t kOverrun = 16;
  // Every kernel's tile height divides this.
  static constexpr std::size_t kRows = 24;

  // Panels are made narrower, at a small cost, to come closer to `wanted` of them.
  explicit Panels(std::size_t filters, std::size_t wanted = 1);

  std::size_t lanes() const { return lanes_; }
  std::size_t width() const { return width_; }  // of all but the last
  std::size_t count() const { return ceil_div(filters_, width_); }
  Interval filters(std::size_t panel) const {
    return {panel * width_, std::min(filters_, (panel + 1) * width_)};
  }
  void multiply(const PanelProduct& product) const { multiply_(product); }

 private:
  std::size_t filters_, lanes_, width_;
  void (*multiply_)(const PanelProduct&);
};

// From [filter][channel][tap] to [tap][channel][filter].
void pack_panel(const float* weights, std::size_t filters, std::size_t channels, std::size_t taps,
                float* panel);

}  // namespace darkfield::cpu
