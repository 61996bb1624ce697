// Softmax on the CPU.
#include <cfloat>
#include <cmath>

#include "nn/ops/softmax.hpp"
#include "nn/ops/view_cpu.hpp"

namespace darkfield {

using namespace cpu;

namespace {

// Calls visit(cell, channel) on some elements of a sample, counted by channel and then cell.
template <class Visit>
void channels_first(Interval elements, std::size_t cells, const Visit& visit) {
  std::size_t channel = elements.first / cells, cell = elements.first % cells;
  for (std::size_t i = 0; i < elements.size(); ++i) {
    visit(cell, channel);
    if (++cell < cells) continue;
    cell = 0;
    ++channel;
  }
}

}  // namespace

Pass Softmax::forward_on_cpu(const Binding& binding) const {
  return [groups = groups, temperature = temperature, in = binding.in[0], out = binding.out] {
    const HostView from(in), into(out);
    const std::size_t cells = out.shape.cells();
    share(out.shape.batch * groups, 30 * out.shape.count(), [&](Interval runs) {
      for (std::size_t run = runs.first; run < runs.end; ++run) {
        const Interval elements = piece_of(out.shape.sample_size(), run % groups, groups);
        const std::size_t base = run / groups * cells;
        float most = -FLT_MAX;
        double total = 0;
        channels_first(elements, cells, [&](std::size_t cell, std::size_t c) {
          most = std::max(most, from.cell(base + cell)[c]);
        });
        channels_first(elements, cells, [&](std::size_t cell, std::size_t c) {
          const float power = std::exp((from.cell(base + cell)[c] - most) / temperature);
          into.cell(base + cell)[c] = power;
          total += power;
        });
        channels_first(elements, cells, [&](std::size_t cell, std::size_t c) {
          into.cell(base + cell)[c] /= static_cast<float>(total);
        });
      }
    });
  };
}

Pass Softmax::backward_on_cpu(const Binding& binding, const View& to) const {
  return [groups = groups, temperature = temperature, out = binding.out,
          out_gradient = binding.out_gradient, to] {
    const HostView shares(out), from(out_gradient), into(to);
    const std::size_t cells = out.shape.cells();
    share(out.shape.batch * groups, 4 * out.shape.count(), [&](Interval runs) {
      for (std::size_t run = runs.first; run < runs.end; ++run) {
        const Interval elements = piece_of(out.shape.sample_size(), run % groups, groups);
        const std::size_t base = run / groups * cells;
        double mean = 0;
        channels_first(elements, cells, [&](std::size_t cell, std::size_t c) {
          mean += shares.cell(base + cell)[c] * from.cell(base + cell)[c];
        });
        channels_first(elements, cells, [&](std::size_t cell, std::size_t c) {
          into.cell(base + cell)[c] = static_cast<float>(
              shares.cell(base + cell)[c] * (from.cell(base + cell)[c] - mean) / temperature);
        });
      }
    });
  };
}

}  // namespace darkfield
