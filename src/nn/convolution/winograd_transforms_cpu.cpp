#include "nn/convolution/winograd_transforms_cpu.hpp"

#include "device/cpu/simd_targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "nn/convolution/winograd_transforms_cpu.cpp"
#include <hwy/foreach_target.h>
// Highway needs this after foreach_target.h.
#include "device/cpu/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace darkfield::cpu::HWY_NAMESPACE {

// Winograd's transforms G g Gᵀ, Bᵀ d B and Aᵀ m A, vectorised across channels. Each is separable:
// Axis does one dimension in place, on a row or column of the tile held in registers.
template <int kSide>
struct Axis;

// Interpolates at 0, 1, -1 and infinity.
template <>
struct Axis<2> {
  static HWY_INLINE void weights(Vector* v) {
    const Vector even = (v[0] + v[2]) * splat(0.5F), odd = v[1] * splat(0.5F);
    v[3] = v[2];
    v[1] = even + odd;
    v[2] = even - odd;
  }

  static HWY_INLINE void input(Vector* v) {
    const Vector d1 = v[1], d2 = v[2];
    v[0] = v[0] - d2;
    v[1] = d2 + d1;
    v[2] = d2 - d1;
    v[3] = v[3] - d1;
  }

  static HWY_INLINE void output(Vector* v) {
    v[0] = v[0] + (v[1] + v[2]);
    v[1] = (v[1] - v[2]) + v[3];
  }
};

// Interpolates at 0, ±a, ±b and infinity. These points give far less rounding error than the
// customary 1 and 2, and their powers are exact in float32.
template <>
struct Axis<4> {
  static constexpr float kA = 0.625F, kB = 1.5F, kA2 = kA * kA, kB2 = kB * kB;

  static HWY_INLINE void weights(Vector* v) {
    const Vector g0 = v[0], g1 = v[1], g2 = v[2];
    const Vector scale_a = splat(1 / (2 * kA2 * (kA2 - kB2)));
    const Vector scale_b = splat(1 / (2 * kB2 * (kB2 - kA2)));
    const Vector even_a = hn::MulAdd(g2, splat(kA2), g0), even_b = hn::MulAdd(g2, splat(kB2), g0);
    v[0] = g0 * splat(1 / (kA2 * kB2));
    v[1] = hn::MulAdd(g1, splat(kA), even_a) * scale_a;
    v[2] = hn::NegMulAdd(g1, splat(kA), even_a) * scale_a;
    v[3] = hn::MulAdd(g1, splat(kB), even_b) * scale_b;
    v[4] = hn::NegMulAdd(g1, splat(kB), even_b) * scale_b;
    v[5] = g2;
  }

  static HWY_INLINE void input(Vector* v) {
    const Vector d1 = v[1], d2 = v[2], d3 = v[3], d4 = v[4];
    const Vector even_a = hn::NegMulAdd(d2, splat(kB2), d4),
                 odd_a = hn::NegMulAdd(d1, splat(kB2), d3);
    const Vector even_b = hn::NegMulAdd(d2, splat(kA2), d4),
                 odd_b = hn::NegMulAdd(d1, splat(kA2), d3);
    const Vector product = splat(kA2 * kB2), sum = splat(kA2 + kB2);
    v[0] = hn::MulAdd(v[0], product, hn::NegMulAdd(d2, sum, d4));
    v[1] = hn::MulAdd(odd_a, splat(kA), even_a);
    v[2] = hn::NegMulAdd(odd_a, splat(kA), even_a);
    v[3] = hn::MulAdd(odd_b, splat(kB), even_b);
    v[4] = hn::NegMulAdd(odd_b, splat(kB), even_b);
    v[5] = hn::MulAdd(d1, product, hn::NegMulAdd(d3, sum, v[5]));
  }

  static HWY_INLINE void output(Vector* v) {
    const Vector even_a = v[1] + v[2], odd_a = v[1] - v[2];
    const Vector even_b = v[3] + v[4], odd_b = v[3] - v[4];
    v[0] = v[0] + even_a + even_b;
    v[1] = hn::MulAdd(odd_a, splat(kA), odd_b * splat(kB));
    v[2] = hn::MulAdd(even_a, splat(kA2), even_b * splat(kB2));
    v[3] = hn::MulAdd(odd_a, splat(kA2 * kA), hn::MulAdd(odd_b, splat(kB2 * kB), v[5]));
  }
};

template <int kSide>
void transform_weights(const float* taps, std::size_t tap_step, std::size_t count, float* points,
                       std::size_t step) {
  constexpr int kSpan = kSide + 2;
  for (std::size_t at = 0; at < count; at += kLanes) {
    const Part part(count - at);
    Vector columns[3][kSpan];
    const float* from = taps + at;
#pragma GCC unroll 9
    for (int tap = 0; tap < 9; ++tap, from += tap_step) columns[tap % 3][tap / 3] = part.load(from);
#pragma GCC unroll 3
    for (Vector* column : columns) Axis<kSide>::weights(column);
    float* into = points + at;
#pragma GCC unroll 6
    for (int i = 0; i < kSpan; ++i) {
      Vector v[kSpan];
#pragma GCC unroll 3
      for (int j = 0; j < 3; ++j) v[j] = columns[j][i];
      Axis<kSide>::weights(v);
#pragma GCC unroll 6
      for (int j = 0; j < kSpan; ++j, into += step) part.store(v[j], into);
    }
  }
}

template <int kSide>
void transform_input(const TileCells& tile_cells, float* points, std::size_t step) {
  constexpr int kSpan = kSide + 2;
  const TileCells cells = tile_cells;
  for (std::size_t channel = 0; channel < cells.channels; channel += kLanes) {
    const Part part(cells.channels - channel);
    Vector tile[kSpan][kSpan];
    for (std::size_t i = 0; i < kSpan; ++i) {
      const std::size_t row = i - cells.rows.first;
      const std::size_t width = row < cells.rows.size() ? cells.columns.size() : 0;
      Vector v[kSpan];
#pragma GCC unroll 6
      for (std::size_t j = 0; j < kSpan; ++j) {
        const std::size_t column = j - cells.columns.first;
        v[j] = HWY_LIKELY(column < width)
                   ? part.load(cells.first + row * cells.row_pitch + column * cells.pitch + channel)
                   : splat(0);
      }
      Axis<kSide>::input(v);
#pragma GCC unroll 6
      for (int j = 0; j < kSpan; ++j) tile[i][j] = v[j];
    }
    for (int j = 0; j < kSpan; ++j) {
      Vector v[kSpan];
#pragma GCC unroll 6
      for (int i = 0; i < kSpan; ++i) v[i] = tile[i][j];
      Axis<kSide>::input(v);
#pragma GCC unroll 6
      for (int i = 0; i < kSpan; ++i) part.store(v[i], points + (i * kSpan + j) * step + channel);
    }
  }
}

template <int kSide>
void transform_output(const float* points, std::size_t step, const float* bias, float slope,
                      const TileCells& tile_cells) {
  constexpr int kSpan = kSide + 2;
  const TileCells cells = tile_cells;
  for (std::size_t channel = 0; channel < cells.channels; channel += kLanes) {
    const Part part(cells.channels - channel);
    Vector tile[kSide][kSpan];
    for (int j = 0; j < kSpan; ++j) {
      Vector v[kSpan];
#pragma GCC unroll 6
      for (int i = 0; i < kSpan; ++i) v[i] = part.load(points + (i * kSpan + j) * step + channel);
      Axis<kSide>::output(v);
#pragma GCC unroll 4
      for (int i = 0; i < kSide; ++i) tile[i][j] = v[i];
    }
    const Vector shift = part.load(bias + channel);
    for (std::size_t i = 0; i < cells.rows.end; ++i) {
      Vector v[kSpan];
#pragma GCC unroll 6
      for (int j = 0; j < kSpan; ++j) v[j] = tile[i][j];
      Axis<kSide>::output(v);
      float* row = cells.first + i * cells.row_pitch + channel;
#pragma GCC unroll 4
      for (std::size_t j = 0; j < kSide; ++j) {
        if (j < cells.columns.end)
          part.store(rectify(v[j] + shift, splat(slope)), row + j * cells.pitch);
      }
    }
  }
}

WinogradTransforms transforms_for(std::size_t side) {
  if (side == 2) return {transform_weights<2>, transform_input<2>, transform_output<2>};
  return {transform_weights<4>, transform_input<4>, transform_output<4>};
}

}  // namespace darkfield::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace darkfield::cpu {

HWY_EXPORT(transforms_for);

WinogradTransforms winograd_transforms(std::size_t side) {
  return HWY_DYNAMIC_DISPATCH(transforms_for)(side);
}

}  // namespace darkfield::cpu
#endif
