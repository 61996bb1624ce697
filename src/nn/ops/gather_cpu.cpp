// Gathering on the CPU.
#include "nn/ops/gather.hpp"
#include "nn/ops/view_cpu.hpp"

namespace darkfield {

using namespace cpu;

Pass Gather::forward_on_cpu(const Binding& binding) const {
  return
      [sources = uploaded(binding.work.backend, sources()), in = binding.in[0], out = binding.out] {
        const HostView from(in), into(out);
        const std::uint32_t* table = host(*sources);
        const std::size_t cells = out.shape.cells();
        const auto channels = static_cast<std::uint32_t>(from.channels);
        share(out.shape.batch * cells, 8 * out.shape.count(), [&](Interval part) {
          for (std::size_t cell = part.first; cell < part.end; ++cell) {
            const float* sample = from.cell(cell / cells * in.shape.cells());
            const std::uint32_t* source = table + cell % cells * into.channels;
            for (std::size_t c = 0; c < into.channels; ++c)
              into.cell(cell)[c] = sample[source[c] / channels * from.pitch + source[c] % channels];
          }
        });
      };
}

}  // namespace darkfield
