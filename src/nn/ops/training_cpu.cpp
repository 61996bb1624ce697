#include "nn/ops/training_cpu.hpp"

#include <cmath>
#include <numeric>

namespace darkfield::cpu {
namespace {

class CpuTrainingOps final : public TrainingOps {
 public:
  std::unique_ptr<BoundWeightGradient> bind_weight_gradient(
      const Convolution& convolution) override {
    return cpu::bind_weight_gradient(convolution, partials_);
  }
  void unfold_back(const Array<float>& matrix, const Window& window, const Size3& out_space,
                   std::size_t groups, const View& in_gradient) override {
    cpu::unfold_back(host(matrix), window, out_space, groups, in_gradient);
  }
  void normalize(const Normalization& normalization, bool learning, const View& sums,
                 const Array<float>& values, const Array<float>& kept, const View& out) override {
    cpu::normalize(normalization, learning, sums, host(values), host(kept), out, partials_);
  }
  void normalize_back(const Normalization& normalization, const View& sums,
                      const Array<float>& kept, const View& gradient,
                      const Array<float>& gradients) override {
    cpu::normalize_back(normalization, sums, host(kept), gradient, host(gradients), partials_);
  }
  void activate_back(Activation activation, const View& in, const View& gradient) override {
    cpu::activate_back(activation, in, gradient);
  }
  void max_pool_back(const View& in, const Window& window, const View& out,
                     const View& out_gradient, const View& in_gradient) override {
    cpu::max_pool_back(in, window, out, out_gradient, in_gradient);
  }

  void operand_back(const View& out_gradient, const Operand& operand) override {
    const HostView from(out_gradient), to(operand.view);
    const std::size_t cells = volume(from.space), to_cells = volume(to.space);
    share(out_gradient.shape.batch, out_gradient.shape.count(), [&](Interval samples) {
      for (std::size_t cell = samples.first * to_cells; cell < samples.end * to_cells; ++cell)
        std::fill_n(to.cell(cell), to.channels, 0.0F);
      for (std::size_t cell = samples.first * cells; cell < samples.end * cells; ++cell) {
        Size3 at = unflatten(cell % cells, from.space);
        bool reads = true;
        for (int a = 0; a < 3; ++a) {
          reads = reads && (!operand.sparse || at[a] % operand.repeat[a] == 0);
          at[a] = at[a] * operand.step[a] / operand.repeat[a] + operand.start[a];
          reads = reads && at[a] < to.space[a];
        }
        if (!reads) continue;
        const float* source = from.cell(cell);
        float* target = to.cell(cell / cells * to_cells + flatten(at, to.space));
        if (operand.one_channel) {
          target[0] += operand.scale * std::accumulate(source, source + from.channels, 0.0F);
          continue;
        }
#pragma omp simd
        for (std::size_t c = 0; c < std::min(from.channels, to.channels); ++c)
          target[c] += operand.scale * source[c];
      }
    });
  }

  void softmax_back(const View& out, std::size_t groups, float temperature,
                    const View& out_gradient, const View& in_gradient) override {
    const HostView shares(out), from(out_gradient), to(in_gradient);
    const std::size_t cells = out.shape.cells();
    share(out.shape.batch * groups, 4 * out.shape.count(), [&](Interval runs) {
      for (std::size_t run = runs.first; run < runs.end; ++run) {
        const Interval elements = piece_of(out.shape.sample_size(), run % groups, groups);
        const std::size_t base = run / groups * cells;
        double mean = 0;
        in_users_order(elements, cells, [&](std::size_t cell, std::size_t c) {
          mean += shares.cell(base + cell)[c] * from.cell(base + cell)[c];
        });
        in_users_order(elements, cells, [&](std::size_t cell, std::size_t c) {
          to.cell(base + cell)[c] = static_cast<float>(
              shares.cell(base + cell)[c] * (from.cell(base + cell)[c] - mean) / temperature);
        });
      }
    });
  }

  void dropout(const View& in, float probability, std::uint32_t key, const View& out) override {
    const HostView from(in), to(out);
    const auto least = static_cast<std::uint32_t>(0x1p32 * probability),
               channels = static_cast<std::uint32_t>(to.channels);
    const float scale = 1 / (1 - probability);
    share(out.shape.batch * out.shape.cells(), out.shape.count(), [&](Interval cells) {
      for (std::size_t cell = cells.first; cell < cells.end; ++cell) {
        const float* source = from.cell(cell);
        float* target = to.cell(cell);
        const auto first = static_cast<std::uint32_t>(cell * channels);
#pragma omp simd
        for (std::uint32_t c = 0; c < channels; ++c)
          target[c] = source[c] * (dropout_draw(key, first + c) >= least ? scale : 0);
      }
    });
  }

 private:
  std::vector<float> partials_;
};

}  // namespace

}  // namespace darkfield::cpu

std::unique_ptr<darkfield::TrainingOps> darkfield::TrainingOps::on_cpu(Backend& /*backend*/) {
  return std::make_unique<cpu::CpuTrainingOps>();
}
