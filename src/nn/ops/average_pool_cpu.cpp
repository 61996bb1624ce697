// Average pooling on the CPU, with a vector across channels.
#include "device/cpu/simd_targets.hpp"
#include "nn/ops/average_pool.hpp"
#include "nn/ops/view_cpu.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "nn/ops/average_pool_cpu.cpp"
#include <hwy/foreach_target.h>
// Highway needs this after foreach_target.h.
#include "device/cpu/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace darkfield::cpu::HWY_NAMESPACE {

// Kahan summation of short plain sums, so the error does not grow with the number of cells.
void average_channels(const float* first, std::size_t pitch, std::size_t cells,
                      std::size_t channels, float* into) {
  constexpr std::size_t kRun = 16;
  for (std::size_t c = 0; c < channels; c += kLanes) {
    const Part part(channels - c);
    Vector total = splat(0), lost = splat(0);
    for (std::size_t from = 0; from < cells; from += kRun) {
      Vector sum = splat(0);
      for (std::size_t cell = from; cell < std::min(cells, from + kRun); ++cell)
        sum = sum + part.load(first + cell * pitch + c);
      const Vector addend = sum + lost, after = total + addend;
      lost = addend - (after - total);
      total = after;
    }
    part.store(total / splat(static_cast<float>(cells)), into + c);
  }
}

}  // namespace darkfield::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace darkfield::cpu {

HWY_EXPORT(average_channels);

}  // namespace darkfield::cpu

darkfield::Pass darkfield::AveragePool::forward_on_cpu(const Binding& binding) const {
  using namespace cpu;
  return [in = binding.in[0], out = binding.out] {
    constexpr std::size_t kChannels = 16;
    const HostView from(in), into(out);
    const std::size_t cells = in.shape.cells(), runs = ceil_div(into.channels, kChannels);
    const auto average = HWY_DYNAMIC_DISPATCH(average_channels);
    share(out.shape.batch * runs, 4 * out.shape.batch * runs * cells, [&](Interval part) {
      for (std::size_t i = part.first; i < part.end; ++i) {
        const std::size_t sample = i / runs, c = i % runs * kChannels;
        average(from.cell(sample * cells) + c, from.pitch, cells,
                std::min(kChannels, into.channels - c), into.cell(sample) + c);
      }
    });
  };
}
#endif
