// Launches kernels/nn/weight_gradient.cl.
#include "nn/convolution/convolution_opencl.hpp"

namespace darkfield::opencl {
namespace {

constexpr std::size_t kStep = 16;

struct GradientArgument {
  ViewArgument in, gradient;
  WindowArgument window;
  cl_uint cells, part_cells, groups, channels, filters, depth;
};

// For each output cell: where its window starts, as x, y, z and as a cell of the input.
std::vector<std::array<cl_int, 4>> window_corners(const Convolution& c) {
  constexpr cl_int kOutside = -(1 << 30);
  const std::size_t cells = c.out.batch * c.out.cells();
  std::vector<std::array<cl_int, 4>> corners(round_up(cells, kStep), {kOutside, 0, 0, 0});
  for (std::size_t cell = 0; cell < cells; ++cell) {
    Size3 at = unflatten(cell % c.out.cells(), c.out.space);
    for (int a = 0; a < 3; ++a) at[a] = at[a] * c.window.stride[a] - c.window.before[a];
    corners[cell] = {cl_int(at[0]), cl_int(at[1]), cl_int(at[2]),
                     cl_int(cell / c.out.cells() * c.in.cells() + flatten(at, c.in.space))};
  }
  return corners;
}

}  // namespace

Pass weight_gradient(Queue& queue, Kernels& kernels, const Convolution& c, const View& in,
                     const View& out_gradient, const Array<float>& gradients, std::size_t first,
                     Array<float>& scratch) {
  const DeviceDescription& device = queue.cl().description;
  const std::size_t channels = c.in.channels / c.groups, filters = c.out.channels / c.groups;
  const std::size_t depth = c.filter_size(), size = c.out.channels * depth,
                    cells = c.out.batch * c.out.cells();
  const auto& tuning = kernels.tuning().of<NetworkTuning>();
  const bool large_tiles = device.local_memory_bytes >= 32768 && device.max_group >= 128;
  const std::size_t columns =
      large_tiles && round_up(filters, 64) == round_up(filters, 32) ? tuning.gradient_columns : 32;
  const std::string options = fmt::format(
      "{} -DFILTER_WIDTH={} -DCOLUMNS={}{}", width_option(in_fours({in}) && channels % 4 == 0),
      in_fours({out_gradient}) && filters % 4 == 0 ? 4 : 1, columns,
      tile_options(device, c.precision == Precision::tf32));
  Kernel& kernel =
      kernels.get("weight_gradient",
                  {"common", "nn/tensor", "nn/tile_copy", "nn/tensor_cores", "nn/weight_gradient"},
                  options, {{1, 1, large_tiles && depth > 64 ? 128U : 64U}, {1, 1, 1}});
  if (kernel.group() < 32) fail<DeviceError>("training needs work-groups of 32");

  // Split-K over the cells: enough parts to fill the device once, but each long enough to amortise
  // its share of the reduction.
  const std::size_t tiles = c.groups * ceil_div(depth, kernel.group()) * ceil_div(filters, columns);
  const std::size_t wanted = std::max<std::size_t>(
      device.compute_units * tuning.gradient_items / kernel.group() / tiles, 1);
  const std::size_t part_cells = round_up(std::max(ceil_div(cells, wanted), 8 * kStep), kStep),
                    parts = ceil_div(cells, part_cells);
  scratch.grow(parts * size);
  const GradientArgument problem{
      ViewArgument(in),   ViewArgument(out_gradient), WindowArgument(c.window), narrow(cells),
      narrow(part_cells), narrow(c.groups),           narrow(channels),         narrow(filters),
      narrow(depth)};
  const Pass products =
      kernel.bind_groups(parts * tiles, problem, uploaded(queue, window_corners(c)), *in.array,
                         *out_gradient.array, scratch);

  Kernel& sum = kernels.get("add_parts", {"reduce", "nn/add_parts"}, "", kernels.line());
  const std::size_t lanes = parts > 8 ? std::min<std::size_t>(sum.group(), 32) : sum.group();
  return in_order({products, sum.bind_groups(ceil_div(size, lanes), narrow(size), narrow(parts),
                                             narrow(lanes), scratch, gradients, narrow(first))});
}

}  // namespace darkfield::opencl
