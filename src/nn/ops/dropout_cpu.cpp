// Dropout on the CPU.
#include "nn/ops/dropout.hpp"
#include "nn/ops/view_cpu.hpp"

namespace darkfield {

using namespace cpu;

Pass Dropout::forward_on_cpu(const Binding& binding) const {
  return [binding, probability = binding.learning ? probability : 0] {
    const View &in = binding.in[0], &out = binding.out;
    const std::uint32_t key = Dropout::key(binding);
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
  };
}

}  // namespace darkfield
