#include "nn/convolution/panels_cpu.hpp"

#include <tuple>

#include "device/cpu/simd_targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "nn/convolution/panels_cpu.cpp"
#include <hwy/foreach_target.h>
// Highway needs this after foreach_target.h.
#include "device/cpu/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace darkfield::cpu::HWY_NAMESPACE {

// The GEMM micro-kernel, in outer-product form. The input is row-major and a panel of weights is
// [depth][filter]. The register tile is 6 rows by kMostVectors vectors, or 8 by fewer: each step
// of the depth loads a row of weights, broadcasts one input for each row, and issues up to
// kMostSums FMAs. The register file bounds the tile, since the sums, the weights and one input must
// all fit.
constexpr bool kManyRegisters = kLanes == 16 || HWY_ARCH_ARM_A64;
constexpr int kMostVectors = kManyRegisters ? 4 : 2;
constexpr int kMostSums = kManyRegisters ? 24 : 12;

// Computes tiles of kRows from `row` on while they fit, and returns the row reached. Every tile
// sums in the same order, so the bits do not depend on how the rows are partitioned.
template <int kRows, int kVectors>
HWY_NOINLINE std::size_t multiply_tiles(const PanelProduct& product, std::size_t row) {
  const PanelProduct p = product;
  const Part last(p.columns - (kVectors - 1) * kLanes);
  for (; row + kRows <= p.rows; row += kRows) {
    Vector sums[kRows][kVectors];
#pragma GCC unroll 24
    for (int i = 0; i < kRows * kVectors; ++i) sums[i / kVectors][i % kVectors] = splat(0);

    const float* in = p.in + row * p.in_pitch;
    const float* weights = p.weights;
    // Each of the first tiles prefetches one cache line of the next panel's weights at each step.
    constexpr std::size_t kLine = 16;
    const std::size_t turn = row / kRows * kLine;
    const float* fetch = p.upcoming != nullptr && turn < p.columns ? p.upcoming + turn : weights;
    const std::ptrdiff_t ahead = fetch - weights;
    for (const float* end = in + p.depth; in != end; ++in, weights += p.columns) {
      __builtin_prefetch(weights + ahead, 0, 2);
      Vector factors[kVectors];
#pragma GCC unroll 4
      for (int v = 0; v < kVectors; ++v) factors[v] = load(weights + v * kLanes);
#pragma GCC unroll 12
      for (int r = 0; r < kRows; ++r) {
        const Vector x = splat(in[r * p.in_pitch]);
#pragma GCC unroll 4
        for (int v = 0; v < kVectors; ++v) sums[r][v] = hn::MulAdd(x, factors[v], sums[r][v]);
      }
    }

    if (p.addend != nullptr) {
      const float* addend = p.addend + row * p.addend_pitch;
      const Vector slope = splat(p.slope);
#pragma GCC unroll 12
      for (int r = 0; r < kRows; ++r, addend += p.addend_pitch) {
#pragma GCC unroll 4
        for (int v = 0; v < kVectors; ++v) {
          const float* at = addend + v * kLanes;
          sums[r][v] = rectify(sums[r][v] + (v + 1 < kVectors ? load(at) : last.load(at)), slope);
        }
      }
    }
    float* out = p.out + row * p.out_pitch;
#pragma GCC unroll 12
    for (int r = 0; r < kRows; ++r, out += p.out_pitch) {
#pragma GCC unroll 4
      for (int v = 0; v + 1 < kVectors; ++v) store(sums[r][v], out + v * kLanes);
      last.store(sums[r][kVectors - 1], out + (kVectors - 1) * kLanes);
    }
  }
  return row;
}

template <int kVectors>
void multiply_panel(const PanelProduct& product) {
  if constexpr (kVectors > 1) {
    if (product.columns <= (kVectors - 1) * kLanes) return multiply_panel<kVectors - 1>(product);
  }
  constexpr int kRows = std::min(kMostSums / kVectors, 8);
  std::size_t row = multiply_tiles<kRows, kVectors>(product, 0);
  if (row + 4 <= product.rows) row = multiply_tiles<4, kVectors>(product, row);
  if (row + 2 <= product.rows) row = multiply_tiles<2, kVectors>(product, row);
  if (row < product.rows) multiply_tiles<1, kVectors>(product, row);
}

std::tuple<std::size_t, std::size_t, void (*)(const PanelProduct&)> panel_kernel() {
  return {kLanes, kMostVectors, multiply_panel<kMostVectors>};
}

}  // namespace darkfield::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace darkfield::cpu {

HWY_EXPORT(panel_kernel);

Panels::Panels(std::size_t filters, std::size_t wanted) : filters_(filters) {
  std::size_t most_vectors = 0;
  std::tie(lanes_, most_vectors, multiply_) = HWY_DYNAMIC_DISPATCH(panel_kernel)();
  const std::size_t vectors = ceil_div(filters, lanes_);
  if (ceil_div(vectors, most_vectors) < wanted) most_vectors = 2;
  width_ = ceil_div(vectors, ceil_div(vectors, most_vectors)) * lanes_;
}

void pack_panel(const float* weights, std::size_t filters, std::size_t channels, std::size_t taps,
                float* panel) {
  // Blocked so that source and destination both stay in L1.
  constexpr std::size_t kFilters = 8;
  const std::size_t block = ceil_div(64, taps), depth = channels * taps;
  for (std::size_t from = 0; from < channels; from += block) {
    for (std::size_t filter = 0; filter < filters; filter += kFilters) {
      const std::size_t count = std::min(kFilters, filters - filter);
      for (std::size_t channel = from; channel < std::min(channels, from + block); ++channel) {
        for (std::size_t tap = 0; tap < taps; ++tap) {
          const float* source = weights + filter * depth + channel * taps + tap;
          float* row = panel + (tap * channels + channel) * filters + filter;
#pragma GCC unroll 8
          for (std::size_t i = 0; i < count; ++i) row[i] = source[i * depth];
        }
      }
    }
  }
}

}  // namespace darkfield::cpu
#endif
