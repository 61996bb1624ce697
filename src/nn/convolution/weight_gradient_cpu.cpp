// The gradient of a convolution's weights: the unfolded input, transposed, times the output's
// gradient. Windows are unfolded a block at a time.
#include "device/cpu/simd_targets.hpp"
#include "nn/convolution/convolution_cpu.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "nn/convolution/weight_gradient_cpu.cpp"
#include <hwy/foreach_target.h>
// Highway needs this after foreach_target.h.
#include "device/cpu/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace darkfield::cpu::HWY_NAMESPACE {

// Rows of sums that a kernel holds in registers, with two vectors of filters to a row.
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

namespace {

constexpr std::size_t kBlockCells = 96, kBlockDepth = 48;

// A task takes a slice of a group's depth. Where that gives too few, the cells are cut in parts
// too, whose sums are added in order.
class WeightGradient {
 public:
  WeightGradient(const Convolution& convolution, std::vector<float>& partials)
      : c_(convolution),
        partials_(partials),
        cells_(c_.out.batch * c_.out.cells()),
        depth_(c_.filter_size()),
        filters_(c_.out.channels / c_.groups),
        slices_(ceil_div(depth_, kBlockDepth)),
        parts_(std::clamp<std::size_t>(
            std::min(cells_ / (4 * kBlockCells), 64 / (c_.groups * slices_)), 1, 64)) {}

  void add(const View& in, const View& out_gradient, float* total) {
    const std::size_t size = c_.out.channels * depth_, tasks = c_.groups * slices_;
    partials_.resize(std::max(partials_.size(), (parts_ - 1) * size));
    std::fill_n(partials_.begin(), (parts_ - 1) * size, 0.0F);
    const HostView input(in), gradient(out_gradient);
    share(parts_ * tasks, cells_ * size / 16, [&](Interval some) {
      for (std::size_t task = some.first; task < some.end; ++task) {
        const auto [part, group, slice] = unflatten(task, {parts_, c_.groups, slices_});
        float* sums = part == 0 ? total : &partials_[(part - 1) * size];
        add_slice(input, gradient, piece_of(cells_, part, parts_), group, slice * kBlockDepth,
                  sums);
      }
    });
    for (std::size_t part = 0; part + 1 < parts_; ++part) {
#pragma omp simd
      for (std::size_t i = 0; i < size; ++i) total[i] += partials_[part * size + i];
    }
  }

 private:
  void add_slice(HostView in, const HostView& gradient, Interval cells, std::size_t group,
                 std::size_t from, float* sums) const {
    // The kernel reads past a short slice, where any finite value will do.
    alignas(64) float block[kBlockCells * kBlockDepth] = {};
    const Interval slice{from, std::min(depth_, from + kBlockDepth)};
    in.channels = c_.in.channels / c_.groups;
    in.data += group * in.channels;
    for (std::size_t cell = cells.first; cell < cells.end; cell += kBlockCells) {
      const Interval rows{cell, std::min(cells.end, cell + kBlockCells)};
      unfold_block(in, c_.window, c_.out.space, rows, slice, block, kBlockDepth);
      const auto add_to = HWY_DYNAMIC_DISPATCH(add_block);
      add_to(block, kBlockDepth, slice.size(), gradient.cell(cell) + group * filters_,
             gradient.pitch, rows.size(), filters_, sums + (group * depth_ + from) * filters_);
    }
  }

  Convolution c_;
  std::vector<float>& partials_;
  std::size_t cells_, depth_, filters_, slices_, parts_;
};

}  // namespace

void add_weight_gradient(const Convolution& convolution, const View& in, const View& out_gradient,
                         float* gradients, std::vector<float>& partials) {
  WeightGradient(convolution, partials).add(in, out_gradient, gradients);
}

}  // namespace darkfield::cpu
#endif
