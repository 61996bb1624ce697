// Launches kernels/nn/weight_gradient.cl.
#include "nn/ops/view_opencl.hpp"

namespace darkfield::opencl {
namespace {

constexpr std::size_t kStep = 16;

struct GradientArgument {
  ViewArgument in, gradient;
  WindowArgument window;
  cl_uint cells, part_cells, groups, channels, filters, depth;
};

class WeightGradient final : public BoundWeightGradient {
 public:
  WeightGradient(Queue& queue, Kernels& kernels, const Convolution& c, Array<float>& parts)
      : device_(queue.cl().description), kernels_(kernels), c_(c), parts_(parts), corners_(queue) {
    constexpr cl_int kOutside = -(1 << 30);
    const std::size_t cells = c.out.batch * c.out.cells();
    std::vector<std::array<cl_int, 4>> corners(round_up(cells, kStep), {kOutside, 0, 0, 0});
    for (std::size_t cell = 0; cell < cells; ++cell) {
      Size3 at = unflatten(cell % c.out.cells(), c.out.space);
      for (int a = 0; a < 3; ++a) at[a] = at[a] * c.window.stride[a] - c.window.before[a];
      corners[cell] = {cl_int(at[0]), cl_int(at[1]), cl_int(at[2]),
                       cl_int(cell / c.out.cells() * c.in.cells() + flatten(at, c.in.space))};
    }
    corners_.upload(corners);
  }

  void add(const View& in, const View& out_gradient, const Array<float>& gradients,
           std::size_t first) override {
    const std::size_t channels = c_.in.channels / c_.groups, filters = c_.out.channels / c_.groups;
    const std::size_t depth = c_.filter_size(), size = c_.out.channels * depth,
                      cells = c_.out.batch * c_.out.cells();
    const bool is_roomy = device_.local_memory_bytes >= 32768 && device_.max_group >= 128;
    const std::size_t columns = is_roomy && round_up(filters, 64) == round_up(filters, 32)
                                    ? kernels_.tuning().of<NetworkTuning>().gradient_columns
                                    : 32;
    const std::string options = fmt::format(
        "{} -DFILTER_WIDTH={} -DCOLUMNS={}{}", width_option(in_fours({in}) && channels % 4 == 0),
        in_fours({out_gradient}) && filters % 4 == 0 ? 4 : 1, columns,
        tile_options(device_, c_.precision == Precision::tf32));
    Kernel& kernel = kernels_.get(
        "weight_gradient",
        {"common", "nn/tensor", "nn/tile_copy", "nn/tensor_cores", "nn/weight_gradient"}, options,
        {{1, 1, is_roomy && depth > 64 ? 128U : 64U}, {1, 1, 1}});
    if (kernel.group() < 32) fail<DeviceError>("training needs work-groups of 32");

    // As many parts as fill the device once, unless they would be too short to repay their sums.
    const std::size_t tiles =
        c_.groups * ceil_div(depth, kernel.group()) * ceil_div(filters, columns);
    const std::size_t wanted = std::max<std::size_t>(
        device_.compute_units * kernels_.tuning().of<NetworkTuning>().gradient_items /
            kernel.group() / tiles,
        1);
    const std::size_t part_cells = round_up(std::max(ceil_div(cells, wanted), 8 * kStep), kStep),
                      parts = ceil_div(cells, part_cells);
    parts_.reset(parts * size);
    const GradientArgument problem{
        ViewArgument(in),   ViewArgument(out_gradient), WindowArgument(c_.window), narrow(cells),
        narrow(part_cells), narrow(c_.groups),          narrow(channels),          narrow(filters),
        narrow(depth)};
    kernel.launch_groups(parts * tiles, problem, corners_, *in.array, *out_gradient.array, parts_);

    Kernel& sum = kernels_.get("add_parts", {"reduce", "nn/add_parts"}, "", kernels_.line());
    const std::size_t lanes = parts > 8 ? std::min<std::size_t>(sum.group(), 32) : sum.group();
    sum.launch_groups(ceil_div(size, lanes), narrow(size), narrow(parts), narrow(lanes), parts_,
                      gradients, narrow(first));
  }

 private:
  const DeviceDescription& device_;
  Kernels& kernels_;
  Convolution c_;
  Array<float>& parts_;
  Array<std::array<cl_int, 4>> corners_;
};

}  // namespace

std::unique_ptr<BoundWeightGradient> bind_weight_gradient(Queue& queue, Kernels& kernels,
                                                          const Convolution& c,
                                                          Array<float>& parts) {
  return std::make_unique<WeightGradient>(queue, kernels, c, parts);
}

}  // namespace darkfield::opencl
