// Tile selection, weight packing and launches for kernels/nn/convolution.cl.
#include <bit>
#include <cmath>

#include "base/memory.hpp"
#include "base/threads.hpp"
#include "nn/convolution/convolution_opencl.hpp"

namespace darkfield::opencl {
namespace {

constexpr std::size_t kDepth = 16, kPitch = kDepth + 4;  // as in kernels/nn/tile_product.cl
constexpr cl_uint kNoTap = 1U << 31;

struct ProblemArgument {
  ViewArgument in;
  WindowArgument window;
  Triple out_size;
  cl_uint cells, in_group, depth, padded_filters, splits, split_depth;
};

float round_to_tf32(float value) {
  return std::bit_cast<float>((std::bit_cast<std::uint32_t>(value) + 0x1000) & ~0x1FFFU);
}

}  // namespace

bool TiledProduct::fits(const ProductTile& tile, const Queue& queue, const Kernels& kernels) {
  const DeviceDescription& device = queue.cl().description;
  return tile.group <= std::min(device.max_group, kernels.tile_group_limit) &&
         2 * (tile.rows + tile.columns) * kPitch * sizeof(float) < device.local_memory_bytes;
}

bool TiledProduct::suits(const Convolution& convolution, Queue& queue, const Kernels& kernels) {
  const Size3& taps = convolution.window.size;
  return taps[0] + taps[1] + taps[2] < 32 &&
         std::ranges::any_of(kernels.tuning().of<NetworkTuning>().product_tiles,
                             [&](const auto& tile) { return fits(tile, queue, kernels); });
}

TiledProduct::TiledProduct(Queue& queue, Kernels& kernels, const Convolution& convolution,
                           std::size_t spare_bytes, const FilterSource& source)
    : queue_(queue),
      kernels_(kernels),
      c_(convolution),
      tensor_cores_(
          c_.precision == Precision::tf32 && has_tensor_cores(queue.cl().description) &&
          std::ranges::any_of(kernels.tuning().of<NetworkTuning>().tensor_tiles,
                              [&](const auto& tile) { return fits(tile, queue, kernels); })),
      depth_(round_up(c_.filter_size(), kDepth)),
      weights_(queue) {
  choose_tiles(spare_bytes);
  kernel(tile_, c_.in.channels / c_.groups % 4 == 0);
  send_weights(source);
}

Kernel& TiledProduct::kernel(const ProductTile& tile, bool fours) {
  const std::string options =
      fmt::format("{} -DROWS={} -DCOLUMNS={} -DSPAN={}{}", width_option(fours), tile.rows,
                  tile.columns, tile.span, tile_options(queue_.cl().description, tensor_cores_));
  return kernels_.get_exactly("convolve",
                              {"common", "nn/tensor", "nn/epilogue", "nn/tile_copy",
                               "nn/tensor_cores", "nn/tile_product", "nn/convolution"},
                              options, tile.group);
}

Pass TiledProduct::reload(const Array<float>& values, const WeightLayout& layout) {
  return repack(kernels_,
                {c_, layout, WeightLayout::in_rows(c_, round_up(filters(), tile_.columns), depth_)},
                tensor_cores_, values, weights_);
}

// Minimises the modelled time of the busiest compute unit, in multiply-adds at a tile's best speed.
// When there are too few tiles to fill the device, split-K makes more, at the cost of a reduction.
void TiledProduct::choose_tiles(std::size_t spare_bytes) {
  constexpr double kFullUnit = 384;  // work-items for full occupancy of a compute unit
  constexpr double kEndsDepth = 48;  // prologue and epilogue, as equivalent depth
  constexpr double kPerPart = 40, kLaunch = 6e5;
  const DeviceDescription& device = queue_.cl().description;
  const std::size_t cells = c_.out.batch * c_.out.cells();
  const double core_gain = tensor_cores_ ? 3 : 1;
  const std::size_t part_bytes = sizeof(float) * c_.groups * cells * stored_filters();
  const std::size_t most = std::clamp<std::size_t>(
      std::min(spare_bytes / part_bytes, ceil_div(depth_, 4 * kDepth)), 1, 64);
  double least = Box::kInfinity;
  const auto& tuning = kernels_.tuning().of<NetworkTuning>();
  for (const ProductTile& tile : tensor_cores_ ? tuning.tensor_tiles : tuning.product_tiles) {
    if (!fits(tile, queue_, kernels_)) continue;
    const std::size_t tiles =
        c_.groups * ceil_div(cells, tile.rows) * ceil_div(filters(), tile.columns);
    for (std::size_t wanted = 1; wanted <= most; ++wanted) {
      const std::size_t part = round_up(ceil_div(depth_, wanted), kDepth),
                        splits = ceil_div(depth_, part);
      const auto per_unit = static_cast<double>(ceil_div(tiles * splits, device.compute_units));
      const double busy = std::sqrt(std::min(1.0, per_unit * tile.group / kFullUnit));
      double time = per_unit * tile.rows * tile.columns * (part + kEndsDepth * core_gain) /
                    (tile.speed * busy);
      if (splits > 1)
        time += core_gain *
                (kLaunch + kPerPart * splits * cells * c_.out.channels / device.compute_units);
      if (time >= least) continue;
      least = time;
      tile_ = tile;
      splits_ = splits;
      split_depth_ = part;
    }
  }
}

void TiledProduct::send_weights(const FilterSource& source) {
  const std::size_t padded = round_up(filters(), tile_.columns);
  HostArray<float> packed(c_.groups * padded * depth_);
  parallel_for(c_.groups * padded / 4, [&](std::size_t run) {
    for (std::size_t row = 4 * run; row < 4 * run + 4; ++row) {
      const std::span<float> values(&packed[row * depth_], depth_);
      std::ranges::fill(values, 0.0F);
      if (row % padded < filters())
        source(row / padded * filters() + row % padded, values.first(c_.filter_size()));
      if (tensor_cores_) std::ranges::transform(values, values.begin(), round_to_tf32);
    }
  });
  weights_.upload(packed);
}

// The table is padded by kDepth, since the kernel prefetches the next step's taps.
std::shared_ptr<Array<TiledProduct::Tap>> TiledProduct::taps(std::size_t width) {
  const Window& w = c_.window;
  const std::size_t channels = c_.in.channels / c_.groups;
  std::vector<Tap> table((depth_ + kDepth) / width, {0, 0, kNoTap, 0});
  for (std::size_t k = 0; k < c_.filter_size(); k += width) {
    const auto [x, y, z] = unflatten(k / channels, w.size);
    const Size3 reach{x * w.dilation[0], y * w.dilation[1], z * w.dilation[2]};
    table[k / width] = {cl_int(flatten(reach, c_.in.space)), cl_int(k % channels),
                        ((1U << x << w.size[1] | 1U << y) << w.size[2]) | 1U << z, 0};
  }
  return uploaded(queue_, table);
}

Pass TiledProduct::pass(const View& in, std::size_t group_stride, const Epilogue& epilogue,
                        const Array<float>& scratch) {
  const bool fours = (in.offset | in.pitch | group_stride | c_.in.channels / c_.groups) % 4 == 0;
  const std::size_t cells = in.shape.batch * c_.out.cells(),
                    padded = round_up(filters(), tile_.columns);
  const ProblemArgument problem{ViewArgument(in), WindowArgument(c_.window), triple(c_.out.space),
                                narrow(cells),    narrow(group_stride),      narrow(depth_),
                                narrow(padded),   narrow(splits_),           narrow(split_depth_)};
  const Epilogue first = splits_ > 1 ? Epilogue::bare(cells, stored_filters(), scratch) : epilogue;
  Pass product =
      kernel(tile_, fours)
          .bind_groups(c_.groups * splits_ * ceil_div(cells, tile_.rows) * (padded / tile_.columns),
                       problem, taps(fours ? 4 : 1), weights_, *in.array, first.argument,
                       first.bias, first.residual, first.out);
  if (splits_ == 1) return product;
  const std::size_t runs = stored_filters() / 4;
  const Pass sum = kernels_
                       .get("sum_splits", {"common", "nn/tensor", "nn/epilogue", "nn/sum_splits"},
                            width_option(true), kernels_.line())
                       .bind_items(c_.groups * cells * runs, scratch, narrow(c_.groups),
                                   narrow(splits_), narrow(cells), narrow(runs), epilogue.argument,
                                   epilogue.bias, epilogue.residual, epilogue.out);
  return in_order({product, sum});
}

}  // namespace darkfield::opencl
