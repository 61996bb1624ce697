// The weight gradient as a GEMM, im2col(input)ᵀ x output gradient, into [group][depth][filter]. A
// task takes a slice of one group's depth, and runs im2col on a block of cells at a time. If that
// gives too few tasks, the cells are split too (split-K), and the parts are added in a fixed order.
// The register tile is kRows of the depth by two vectors of filters.
#include "device/cpu/simd_targets.hpp"
#include "nn/convolution/convolution_cpu.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "nn/convolution/weight_gradient_cpu.cpp"
#include <hwy/foreach_target.h>
// Highway needs this after foreach_target.h.
#include "device/cpu/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace darkfield::cpu::HWY_NAMESPACE {

constexpr std::size_t kRows = kLanes == 16 ? 12 : 6;

// sums[row][filter] += Σ windows[cell][row] * gradient[cell][filter]. It reads kRows rows, and
// stores `rows`.
template <int kVectors>
HWY_INLINE void add_tile(const float* windows, std::size_t pitch, const float* gradient,
                         std::size_t gradient_pitch, std::size_t cells, std::size_t rows,
                         const Part& last, float* sums, std::size_t sums_pitch) {
  Vector tile[kRows][kVectors];
#pragma GCC unroll 24
  for (std::size_t i = 0; i < kRows * kVectors; ++i) tile[i / kVectors][i % kVectors] = splat(0);
  for (std::size_t cell = 0; cell < cells; ++cell, windows += pitch, gradient += gradient_pitch) {
    Vector g[kVectors];
    if constexpr (kVectors == 2) g[0] = load(gradient);
    g[kVectors - 1] = last.load(gradient + (kVectors - 1) * kLanes);
#pragma GCC unroll 24
    for (std::size_t i = 0; i < kRows * kVectors; ++i) {
      Vector& sum = tile[i / kVectors][i % kVectors];
      sum = hn::MulAdd(splat(windows[i / kVectors]), g[i % kVectors], sum);
    }
  }
#pragma GCC unroll 12
  for (std::size_t row = 0; row < kRows; ++row) {
    if (row >= rows) continue;
    float* into = sums + row * sums_pitch;
    if constexpr (kVectors == 2) store(load(into) + tile[row][0], into);
    into += (kVectors - 1) * kLanes;
    last.store(last.load(into) + tile[row][kVectors - 1], into);
  }
}

void add_block(const float* windows, std::size_t pitch, std::size_t depth, const float* gradient,
               std::size_t gradient_pitch, std::size_t cells, std::size_t filters, float* sums) {
  for (std::size_t f = 0; f < filters; f += 2 * kLanes) {
    for (std::size_t row = 0; row < depth; row += kRows) {
      float* into = sums + row * filters + f;
      if (filters - f > kLanes) {
        add_tile<2>(windows + row, pitch, gradient + f, gradient_pitch, cells, depth - row,
                    Part(filters - f - kLanes), into, filters);
      } else {
        add_tile<1>(windows + row, pitch, gradient + f, gradient_pitch, cells, depth - row,
                    Part(filters - f), into, filters);
      }
    }
  }
}

}  // namespace darkfield::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace darkfield::cpu {

HWY_EXPORT(add_block);

void add_weight_gradient(const Convolution& c, const View& in, const View& out_gradient,
                         float* gradients, std::vector<float>& partials) {
  constexpr std::size_t kBlockCells = 96, kBlockDepth = 48;
  const std::size_t cells = c.out.batch * c.out.cells(), depth = c.filter_size();
  const std::size_t filters = c.out.channels / c.groups, size = c.out.channels * depth;
  const std::size_t slices = ceil_div(depth, kBlockDepth), tasks = c.groups * slices;
  const std::size_t parts =
      std::clamp<std::size_t>(std::min(cells / (4 * kBlockCells), 64 / tasks), 1, 64);
  partials.resize(std::max(partials.size(), (parts - 1) * size));
  std::fill_n(partials.begin(), (parts - 1) * size, 0.0F);

  const HostView input(in), gradient(out_gradient);
  const auto add_to = HWY_DYNAMIC_DISPATCH(add_block);
  share(parts * tasks, cells * size / 16, [&](Interval some) {
    for (std::size_t task = some.first; task < some.end; ++task) {
      const auto [part, group, index] = unflatten(task, {parts, c.groups, slices});
      const Interval own = piece_of(cells, part, parts);
      const Interval slice{index * kBlockDepth, std::min(depth, (index + 1) * kBlockDepth)};
      float* sums = part == 0 ? gradients : &partials[(part - 1) * size];
      HostView from = input;
      from.channels = c.in.channels / c.groups;
      from.data += group * from.channels;
      // The micro-kernel reads past a short slice, where any finite value will do.
      alignas(64) float block[kBlockCells * kBlockDepth] = {};
      for (std::size_t cell = own.first; cell < own.end; cell += kBlockCells) {
        const Interval rows{cell, std::min(own.end, cell + kBlockCells)};
        unfold_block(from, c.window, c.out.space, rows, slice, block, kBlockDepth);
        add_to(block, kBlockDepth, slice.size(), gradient.cell(cell) + group * filters,
               gradient.pitch, rows.size(), filters,
               sums + (group * depth + slice.first) * filters);
      }
    }
  });
  for (std::size_t part = 0; part + 1 < parts; ++part) {
#pragma omp simd
    for (std::size_t i = 0; i < size; ++i) gradients[i] += partials[part * size + i];
  }
}

}  // namespace darkfield::cpu
#endif
