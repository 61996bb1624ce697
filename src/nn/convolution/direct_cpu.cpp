// Any convolution as a blocked GEMM, with weights packed as [group][panel][tap][channel][filter]. A
// task takes a range of cells by a range of panels. It runs im2col on one block at a time, on the
// stack, so the whole matrix never exists; a pointwise convolution reads its input in place.
#include "nn/convolution/convolution_cpu.hpp"

namespace darkfield::cpu {
namespace {

constexpr std::size_t kMostRows = 192, kMostDepth = 192;
// Floats of im2col input that stay in L1.
constexpr std::size_t kSmallBlock = 4096;

class DirectConvolution final : public HostConvolution {
 public:
  DirectConvolution(Allocator& allocator, const Convolution& convolution, const Filters& filters)
      : HostConvolution(allocator, convolution, filters, filters.weights.size()),
        filters_(c_.out.channels / c_.groups),
        depth_(c_.filter_size()),
        slice_(std::min(depth_, round_up(ceil_div(depth_, ceil_div(depth_, kMostDepth)), 16))),
        panels_(filters_) {
    float* packed = host(weights_);
    share(c_.groups * panels_.count(), filters.weights.size(), [&](Interval part) {
      for (std::size_t i = part.first; i < part.end; ++i) {
        const Interval panel = panels_.filters(i % panels_.count());
        const std::size_t at = (i / panels_.count() * filters_ + panel.first) * depth_;
        pack_panel(&filters.weights[at], panel.size(), c_.in.channels / c_.groups,
                   volume(c_.window.size), packed + at);
      }
    });
  }

  void run(const ConvolutionJob& job, const Shape& out, const Array<float>&) override {
    const std::size_t cells = out.batch * out.cells();
    const std::size_t panels = c_.groups * panels_.count();
    const Cut cut = cut_for(cells, panels);
    for_each_task(cut.down * cut.across, thread_count(), [&](std::size_t task, std::size_t) {
      run_piece(job, piece_of(cells, task / cut.across, cut.down),
                piece_of(panels, task % cut.across, cut.across));
    });
  }

  Pass reload(const Array<float>& values, const WeightLayout& layout) override {
    return [this, &values, layout] {
      for (std::size_t panel = 0; panel < panels_.count(); ++panel) {
        const Interval filters = panels_.filters(panel);
        const auto width = std::ptrdiff_t(filters.size());
        Repacking part(c_, layout,
                       {std::ptrdiff_t(filters.first * depth_), std::ptrdiff_t(filters_ * depth_),
                        1, width * std::ptrdiff_t(c_.in.channels / c_.groups), width});
        part.filters = filters.size();
        part.from.first += std::ptrdiff_t(filters.first) * layout.filter;
        repack(part, host(values), host(weights_));
      }
    };
  }

 private:
  // The number of tasks along the cells and along the panels.
  struct Cut {
    std::size_t down, across;
  };

  // Minimises the time of the largest task. Loading its weights and input is modelled as kFetch
  // more cells and filters.
  Cut cut_for(std::size_t cells, std::size_t panels) const {
    constexpr std::size_t kFetch = 8;
    const std::size_t vectors = c_.groups * ceil_div(filters_, panels_.lanes());
    const std::size_t pieces = pieces_for((cells + kFetch) * (depth_ + kFetch) * vectors);
    Cut best{};
    std::size_t least = SIZE_MAX;
    for (std::size_t across = 1; across <= std::min(panels, pieces); ++across) {
      const std::size_t down = std::min(cells, pieces / across);
      const std::size_t time =
          (ceil_div(cells, down) + kFetch) * (ceil_div(panels, across) * panels_.width() + kFetch);
      if (time >= least) continue;
      least = time;
      best = {down, across};
    }
    return best;
  }

  // `panels` counts through the groups.
  void run_piece(const ConvolutionJob& job, Interval cells, Interval panels) const {
    // Small weights stay in cache across blocks, so the block can shrink to fit L1.
    const bool light = depth_ * filters_ <= 8 * kSmallBlock;
    const std::size_t most = light ? std::min(kMostRows, kSmallBlock / slice_ + 1) : kMostRows;
    const std::size_t rows =
        round_up(ceil_div(cells.size(), ceil_div(cells.size(), most)), Panels::kRows);
    const std::size_t each = panels_.count();
    for (std::size_t first = cells.first; first < cells.end; first += rows) {
      for (std::size_t group = panels.first / each; group * each < panels.end; ++group) {
        const std::size_t base = group * each;
        run_block(job, {first, std::min(cells.end, first + rows)}, group,
                  {std::max(panels.first, base) - base, std::min(panels.end - base, each)});
      }
    }
  }

  void run_block(const ConvolutionJob& job, Interval cells, std::size_t group,
                 Interval panels) const {
    alignas(64) float block[kMostRows * kMostDepth];
    HostView in = job.in;
    in.channels = c_.in.channels / c_.groups;
    in.data += group * in.channels;
    const std::size_t base = group * filters_;
    const auto weights_at = [&](std::size_t panel, std::size_t from) {
      const Interval filters = panels_.filters(panel);
      return job.weights + (base + filters.first) * depth_ + from * filters.size();
    };
    PanelProduct product{.out_pitch = job.out.pitch, .rows = cells.size()};
    for (std::size_t from = 0; from < depth_; from += slice_) {
      const std::size_t end = std::min(depth_, from + slice_);
      product.depth = end - from;
      if (c_.is_pointwise()) {
        product.in = in.cell(cells.first) + from;
        product.in_pitch = in.pitch;
      } else {
        product.in = block;
        product.in_pitch = round_up(slice_, 16);
        unfold_block(in, c_.window, c_.out.space, cells, {from, end}, block, product.in_pitch);
      }
      product.slope = end == depth_ ? job.epilogue.slope() : 1;
      for (std::size_t panel = panels.first; panel < panels.end; ++panel) {
        const Interval filters = panels_.filters(panel);
        product.weights = weights_at(panel, from);
        product.upcoming =
            panel + 1 < panels.end ? weights_at(panel + 1, from) : weights_at(panels.first, end);
        product.columns = filters.size();
        product.out = job.out.cell(cells.first) + base + filters.first;
        product.addend = from == 0 ? job.bias + base + filters.first : product.out;
        product.addend_pitch = from == 0 ? 0 : job.out.pitch;
        panels_.multiply(product);
      }
    }
    job.epilogue.finish(cells, {base + panels_.filters(panels.first).first,
                                base + panels_.filters(panels.end - 1).end});
  }

  std::size_t filters_;  // in a group
  std::size_t depth_;
  std::size_t slice_;  // block size along the depth (K)
  Panels panels_;
};

}  // namespace

std::unique_ptr<BoundConvolution> bind_direct(Allocator& allocator, const Convolution& convolution,
                                              const Filters& filters) {
  return std::make_unique<DirectConvolution>(allocator, convolution, filters);
}

}  // namespace darkfield::cpu
