#include "nn/ops/tensors_cpu.hpp"

#include <cfloat>
#include <cmath>

namespace darkfield::cpu {
namespace {

class CpuTensorOps final : public TensorOps {
 public:
  explicit CpuTensorOps(Allocator& allocator) : allocator_(allocator) {}

  std::unique_ptr<BoundConvolution> bind(const Convolution& convolution, const Filters& filters,
                                         ConvolutionMethod method,
                                         std::size_t spare_bytes) override {
    if (convolution.is_depthwise()) {
      return bind_depthwise(allocator_, convolution, filters);
    }
    if (method != ConvolutionMethod::direct) {
      if (auto bound = bind_winograd(allocator_, convolution, filters, spare_bytes,
                                     method == ConvolutionMethod::automatic)) {
        return bound;
      }
    }
    return bind_direct(allocator_, convolution, filters);
  }

  void unfold(const View& in, const Window& window, const Size3& out_space, std::size_t first,
              std::size_t rows, const Array<float>& matrix) override {
    const HostView from(in);
    const std::size_t depth = from.channels * volume(window.size);
    float* into = host(matrix);
    share(rows, rows * depth / 4, [&](Interval part) {
      unfold_block(from, window, out_space, {first + part.first, first + part.end}, {0, depth},
                   into + part.first * depth, depth);
    });
  }

  void combine(const Combination& combination, const View& out) override {
    cpu::combine(combination, out);
  }
  void max_pool(const View& in, const Window& window, const View& out) override {
    cpu::max_pool(in, window, out);
  }
  void average_pool(const View& in, const View& out) override { cpu::average_pool(in, out); }

  void softmax(const View& in, std::size_t groups, float temperature, const View& out) override {
    const HostView from(in), into(out);
    const std::size_t cells = out.shape.cells();
    share(out.shape.batch * groups, 30 * out.shape.count(), [&](Interval runs) {
      for (std::size_t run = runs.first; run < runs.end; ++run) {
        const Interval elements = piece_of(out.shape.sample_size(), run % groups, groups);
        const std::size_t base = run / groups * cells;
        float most = -FLT_MAX;
        double total = 0;
        in_users_order(elements, cells, [&](std::size_t cell, std::size_t c) {
          most = std::max(most, from.cell(base + cell)[c]);
        });
        in_users_order(elements, cells, [&](std::size_t cell, std::size_t c) {
          const float power = std::exp((from.cell(base + cell)[c] - most) / temperature);
          into.cell(base + cell)[c] = power;
          total += power;
        });
        in_users_order(elements, cells, [&](std::size_t cell, std::size_t c) {
          into.cell(base + cell)[c] /= static_cast<float>(total);
        });
      }
    });
  }

  void gather(const View& in, const Array<std::uint32_t>& sources, const View& out) override {
    const HostView from(in), into(out);
    const std::uint32_t* table = host(sources);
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
  }

  void repack(const Repacking& repacking, const Array<float>& from,
              const Array<float>& to) override {
    cpu::repack(repacking, host(from), host(to));
  }
  void coulomb_grids(const MoleculeArrays& molecules, const Grid& grid, const PairLaw& law,
                     const View& out) override {
    cpu::coulomb_grids(molecules, grid, law, out);
  }
  void density_grids(const MoleculeArrays& molecules, const Grid& grid, double width,
                     const Array<std::uint32_t>& channels, const View& out) override {
    cpu::density_grids(molecules, grid, width, host(channels), out);
  }

 private:
  Allocator& allocator_;
};

}  // namespace

void repack(const Repacking& r, const float* from, float* to) {
  share(r.groups * r.taps * r.channels, r.groups * r.taps * r.channels * r.filters,
        [&](Interval part) {
          Line at(part.first, {r.taps, r.channels, 1});
          for (std::size_t i = part.first; i < part.end; ++i, at.advance({r.taps, r.channels, 1})) {
            const auto start = [&](const WeightLayout& layout) {
              return layout.first + std::ptrdiff_t(at.sample) * layout.group +
                     std::ptrdiff_t(at.x) * layout.tap + std::ptrdiff_t(at.y) * layout.channel;
            };
            const float* source = from + start(r.from);
            float* target = to + start(r.to);
            for (std::ptrdiff_t f = 0; f < std::ptrdiff_t(r.filters); ++f)
              target[f * r.to.filter] = source[f * r.from.filter];
          }
        });
}

}  // namespace darkfield::cpu

std::unique_ptr<darkfield::TensorOps> darkfield::TensorOps::on_cpu(Backend& backend) {
  return std::make_unique<cpu::CpuTensorOps>(backend);
}
