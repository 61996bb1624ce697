// Winograd convolution, F(2x2, 3x3) or F(4x4, 3x3), over y and z. Taps along x count as channels.
//
// With many tiles, a thread takes a block of them through the input transform, the GEMMs and the
// output transform in its own cache. With few, all are transformed first and threads split the
// filters. Transformed weights are up to four times as large, so where few tiles reuse each, it is
// faster to read the plain ones and transform a slice at a time in cache.
#include <optional>

#include "nn/convolution/convolution_cpu.hpp"
#include "nn/convolution/winograd_transforms_cpu.hpp"

namespace darkfield::cpu {
namespace {

constexpr std::size_t kLine = 16;  // floats in a cache line
// How much of the depth is summed at once, with stored and with freshly transformed weights.
constexpr std::size_t kStoredSlice = 128, kFreshSlice = 32;
constexpr std::size_t kFewTiles = 256;
// The method is chosen as if for this many threads, so that results do not depend on their number.
constexpr std::size_t kUsualThreads = 16;

// Rounds up to an odd number of cache lines, a stride that avoids cache-set conflicts.
std::size_t staggered(std::size_t floats) {
  return (ceil_div(floats, kLine) | 1) * kLine;
}

// `side` and `stored` decide the bits of the result; the rest only shares out the work.
struct Plan {
  Plan(const Convolution& c, std::size_t tile_side, bool store_transformed, std::size_t threads)
      : stored(store_transformed),
        side(tile_side),
        points((side + 2) * (side + 2)),
        depth(c.window.size[0] * c.in.channels),
        filters(c.out.channels),
        grid{c.out.space[0], ceil_div(c.out.space[1], side), ceil_div(c.out.space[2], side)},
        tiles(c.out.batch * volume(grid)),
        shared(tiles <= kFewTiles),
        panels(filters, shared ? threads : 1),
        block(block_for(threads)),
        in_pitch(staggered(depth)),
        in_step(staggered((shared ? tiles : block) * in_pitch)),
        out_step(staggered(block * panels.width())),
        weight_step(stored ? 0 : staggered(kFreshSlice * panels.width() + Panels::kOverrun)) {}

  // The largest block that the cache allows, reduced to balance the load when tasks are few.
  std::size_t block_for(std::size_t threads) const {
    constexpr std::size_t kLeast = 6;
    const std::size_t most = (shared ? 2 : 1) * Panels::kRows;
    const std::size_t across = shared ? panels.count() : 1;
    // Maps of 7 x 7 tiles are common, and should not be cut for the sake of one.
    std::size_t blocks = ceil_div(std::max<std::size_t>(tiles - 1, 1), most);
    if (blocks * across < 4 * threads) blocks = round_up(blocks * across, threads) / across;
    const std::size_t size = std::max(kLeast, ceil_div(tiles, blocks));
    return std::min(tiles, round_up(size, 2));
  }

  std::size_t weights() const { return (stored ? points : 9) * depth * filters; }
  std::size_t common_scratch() const { return shared ? points * in_step : 0; }
  std::size_t worker_scratch() const {
    return points * (out_step + weight_step + (shared ? 0 : in_step));
  }
  std::size_t most_workers() const {
    return ceil_div(tiles, block) * (shared ? panels.count() : 1);
  }

  // How many threads can get scratch space from `spare` floats.
  std::size_t workers_within(std::size_t spare) const {
    const std::size_t fixed = weights() - 9 * depth * filters + common_scratch();
    return spare < fixed ? 0 : std::min(most_workers(), (spare - fixed) / worker_scratch());
  }

  bool fits(std::size_t threads, std::size_t spare) const {
    return workers_within(spare) >= std::min(threads, most_workers());
  }

  // In multiply-adds. Fetching or transforming a weight, and transforming a point of input or
  // output, take as long as several.
  double cost() const {
    constexpr double kStoredWeight = 4, kFreshWeight = 9, kPoint = 20;
    const auto count = static_cast<double>(tiles);
    const double uses =
        count + (stored ? kStoredWeight : kFreshWeight * std::max(1.0, count / 2 / Panels::kRows));
    return points * (uses * depth * filters +
                     count * kPoint * (round_up(depth, kLine) + round_up(filters, kLine)));
  }

  // With few tiles, large stored weights take long to make and keep the threads waiting for memory.
  // With many, each block would transform them again.
  bool is_wasteful() const {
    return shared ? stored && weights() > (std::size_t{2} << 20) : !stored;
  }

  bool stored;
  std::size_t side, points, depth, filters;
  Size3 grid;  // tiles in a sample
  std::size_t tiles;
  bool shared;  // whether threads share the transformed inputs
  Panels panels;
  std::size_t block;  // the most tiles in one product
  // Transformed inputs are [point][tile][depth], and products [point][tile][filter of a panel].
  std::size_t in_pitch, in_step, out_step;
  std::size_t weight_step;  // between the points of a freshly transformed slice
};

// Weights are [panel][point][depth][filter] if `stored`, else [panel][tap][channel][filter].
class WinogradConvolution final : public HostConvolution {
 public:
  WinogradConvolution(Allocator& allocator, const Convolution& convolution, const Filters& filters,
                      const Plan& plan, std::size_t workers)
      : HostConvolution(allocator, convolution, filters, plan.weights()),
        plan_(plan),
        workers_(workers),
        transforms_(winograd_transforms(plan.side)) {
    float* all = host(weights_);
    parallel_for(plan_.panels.count(), [&](std::size_t index) {
      const Interval panel = plan_.panels.filters(index);
      const std::size_t run = c_.in.channels * panel.size(), planes = c_.window.size[0];
      HostArray<float> taps(plan_.stored ? 9 * planes * run : 0);
      float* own = all + panel.first * (plan_.weights() / plan_.filters);
      pack_panel(&filters.weights[panel.first * c_.filter_size()], panel.size(), c_.in.channels,
                 9 * planes, plan_.stored ? taps.data() : own);
      for (std::size_t x = 0; plan_.stored && x < planes; ++x)
        transforms_.weights(&taps[9 * x * run], run, run, own + x * run, planes * run);
    });
  }

  std::size_t scratch() const override {
    return plan_.common_scratch() + workers_ * plan_.worker_scratch();
  }

  void run(const ConvolutionJob& job, const Shape& out, const Array<float>& scratch) override {
    const std::size_t tiles = out.batch * volume(plan_.grid), panels = plan_.panels.count();
    const std::size_t blocks = ceil_div(tiles, plan_.block);
    const auto block_at = [&](std::size_t index) {
      return Interval{index * plan_.block, std::min(tiles, (index + 1) * plan_.block)};
    };
    float* common = host(scratch);
    const auto own = [&](std::size_t worker) {
      return common + plan_.common_scratch() + worker * plan_.worker_scratch();
    };
    if (plan_.shared) {
      share(tiles, tiles * plan_.points * plan_.depth / 2, [&](Interval part) {
        transform_inputs(job.in, part, common + part.first * plan_.in_pitch);
      });
      for_each_task(panels * blocks, workers_, [&](std::size_t task, std::size_t worker) {
        const Interval part = block_at(task % blocks);
        run_panel(job, part, task / blocks, common + part.first * plan_.in_pitch, own(worker));
      });
      return;
    }
    for_each_task(blocks, workers_, [&](std::size_t block, std::size_t worker) {
      const Interval part = block_at(block);
      float* inputs = own(worker) + plan_.points * plan_.out_step;
      transform_inputs(job.in, part, inputs);
      for (std::size_t panel = 0; panel < panels; ++panel)
        run_panel(job, part, panel, inputs, own(worker));
    });
  }

 private:
  // Calls visit(sample, first output cell) on each tile in turn.
  template <class Visit>
  void for_each_tile(Interval tiles, const Visit& visit) const {
    Line line(tiles.first / plan_.grid[2], plan_.grid);
    for (std::size_t i = 0, z = tiles.first % plan_.grid[2]; i < tiles.size(); ++i) {
      visit(line.sample, Size3{line.x, line.y * plan_.side, z * plan_.side});
      if (++z < plan_.grid[2]) continue;
      z = 0;
      line.advance(plan_.grid);
    }
  }

  void transform_inputs(const HostView& in, Interval tiles, float* points) const {
    Window span = c_.window;
    span.size[1] = span.size[2] = plan_.side + 2;
    for_each_tile(tiles, [&](std::size_t sample, const Size3& corner) {
      const Interval rows = taps_inside(span, 1, corner[1], in.space[1]);
      const Interval columns = taps_inside(span, 2, corner[2], in.space[2]);
      for (std::size_t tap = 0; tap < span.size[0]; ++tap) {
        TileCells cells{nullptr, in.space[2] * in.pitch, in.pitch, {}, columns, in.channels};
        const std::size_t x = input_index(span, 0, corner[0], tap);
        if (x < in.space[0] && rows.size() > 0 && columns.size() > 0) {
          cells.rows = rows;
          cells.first = in.line(sample, x, input_index(span, 1, corner[1], rows.first)) +
                        input_index(span, 2, corner[2], columns.first) * in.pitch;
        }
        transforms_.input(cells, points + tap * in.channels, plan_.in_step);
      }
      points += plan_.in_pitch;
    });
  }

  // `product` has the inputs, weights and products of the first point.
  void multiply_stored(PanelProduct product) const {
    const float* inputs = product.in;
    for (std::size_t point = 0; point < plan_.points; ++point, product.out += plan_.out_step) {
      for (std::size_t from = 0; from < plan_.depth; from += kStoredSlice) {
        product.in = inputs + point * plan_.in_step + from;
        product.depth = std::min(kStoredSlice, plan_.depth - from);
        product.addend = from > 0 ? product.out : nullptr;
        product.upcoming = product.weights + product.depth * product.columns;
        plan_.panels.multiply(product);
        product.weights = product.upcoming;
      }
    }
  }

  // Likewise, from untransformed weights. The buffer for a transformed slice follows the products.
  void multiply_fresh(const PanelProduct& first) const {
    const std::size_t channels = c_.in.channels, run = channels * first.columns;
    const std::size_t points_to_a_tap = plan_.points / 9;
    float* slice = first.out + plan_.points * plan_.out_step;
    PanelProduct product = first;
    for (std::size_t from = 0; from < plan_.depth; from += product.depth) {
      const std::size_t x = from / channels, channel = from % channels;
      product.depth = std::min(kFreshSlice, channels - channel);
      const std::size_t count = product.depth * first.columns;
      const float* taps = first.weights + 9 * x * run + channel * first.columns;
      transforms_.weights(taps, run, count, slice, plan_.weight_step);
      for (std::size_t point = 0; point < plan_.points; ++point) {
        product.in = first.in + point * plan_.in_step + from;
        product.weights = slice + point * plan_.weight_step;
        product.out = first.out + point * plan_.out_step;
        product.addend = from > 0 ? product.out : nullptr;
        const std::size_t tap = point / points_to_a_tap;
        const bool fetches = tap < 9 && point % points_to_a_tap == 0;
        product.upcoming = fetches ? taps + tap * run + count : product.weights + plan_.weight_step;
        plan_.panels.multiply(product);
      }
    }
  }

  void run_panel(const ConvolutionJob& job, Interval tiles, std::size_t panel, const float* inputs,
                 float* products) const {
    const Interval filters = plan_.panels.filters(panel);
    const PanelProduct product{
        .in = inputs,
        .in_pitch = plan_.in_pitch,
        .weights = job.weights + filters.first * (plan_.weights() / plan_.filters),
        .out = products,
        .out_pitch = plan_.panels.width(),
        .rows = tiles.size(),
        .columns = filters.size(),
        .addend_pitch = plan_.panels.width()};
    plan_.stored ? multiply_stored(product) : multiply_fresh(product);

    const HostView& out = job.out;
    for_each_tile(tiles, [&](std::size_t sample, const Size3& corner) {
      const std::size_t first = sample * volume(out.space) + flatten(corner, out.space);
      const std::size_t rows = std::min(plan_.side, out.space[1] - corner[1]);
      const std::size_t columns = std::min(plan_.side, out.space[2] - corner[2]);
      transforms_.output(products, plan_.out_step, job.bias + filters.first, job.epilogue.slope(),
                         {out.cell(first) + filters.first,
                          out.space[2] * out.pitch,
                          out.pitch,
                          {0, rows},
                          {0, columns},
                          filters.size()});
      for (std::size_t row = 0, cell = first; row < rows; ++row, cell += out.space[2])
        job.epilogue.finish({cell, cell + columns}, filters);
      products += plan_.panels.width();
    });
  }

  Plan plan_;
  std::size_t workers_;
  WinogradTransforms transforms_;
};

}  // namespace

std::unique_ptr<BoundConvolution> bind_winograd(Allocator& allocator,
                                                const Convolution& convolution,
                                                const Filters& filters, std::size_t spare_bytes,
                                                bool only_if_faster) {
  const Window& window = convolution.window;
  if (convolution.groups > 1) return nullptr;
  for (const int axis : {1, 2}) {
    if (window.size[axis] != 3 || window.stride[axis] != 1 || window.dilation[axis] != 1)
      return nullptr;
  }
  // A small layer has little time to gain, and keeps the accuracy of the direct sum.
  constexpr double kSmall = 4e6;
  const double direct = static_cast<double>(convolution.out.count()) * convolution.filter_size();
  if (only_if_faster && direct < kSmall) return nullptr;

  const std::size_t spare = spare_bytes / sizeof(float);
  std::optional<Plan> best;
  for (const std::size_t side : {2, 4}) {
    for (const bool stored : {false, true}) {
      const Plan plan(convolution, side, stored, kUsualThreads);
      if (plan.is_wasteful() || !plan.fits(kUsualThreads, spare)) continue;
      if (!best || plan.cost() < best->cost()) best = plan;
    }
  }
  if (!best || (only_if_faster && best->cost() > direct)) return nullptr;
  const std::size_t threads = thread_count();
  if (const Plan plan(convolution, best->side, best->stored, threads); plan.fits(threads, spare))
    best = plan;
  return std::make_unique<WinogradConvolution>(allocator, convolution, filters, *best,
                                               std::min(threads, best->workers_within(spare)));
}

}  // namespace darkfield::cpu
