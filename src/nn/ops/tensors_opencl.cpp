// Launches the tensor kernels other than convolution.
#include "field/pair_law_opencl.hpp"
#include "nn/ops/view_opencl.hpp"

namespace darkfield::opencl {
namespace {

struct GridArgument {
  explicit GridArgument(const Grid& grid) {
    std::ranges::copy(grid.origin, origin.begin());
    std::ranges::copy(grid.spacing, spacing.begin());
  }
  std::array<float, 3> origin{}, spacing{};
};

class DeviceTensors final : public TensorOps {
 public:
  DeviceTensors(Queue& queue, Kernels& kernels) : queue_(queue), kernels_(kernels) {}

  std::unique_ptr<BoundConvolution> bind(const Convolution& convolution, const Filters& filters,
                                         ConvolutionMethod method,
                                         std::size_t spare_bytes) override {
    return bind_own_convolution(queue_, kernels_, convolution, filters, method, spare_bytes);
  }

  void unfold(const View& in, const Window& window, const Size3& out_space, std::size_t first,
              std::size_t rows, const Array<float>& matrix) override {
    launch_on_values(kernels_, "unfold", "nn/windows", in_fours({in}),
                     rows * volume(window.size) * in.shape.channels, ViewArgument(in),
                     WindowArgument(window), ViewArgument({.shape = {1, 1, out_space}}),
                     narrow(first), *in.array, matrix);
  }

  void combine(const Combination& c, const View& out) override {
    const auto wide = [](const Operand& o) { return o.one_channel ? View{} : o.view; };
    launch_on_values(kernels_, "combine", "nn/elementwise", in_fours({wide(c.a), wide(c.b), out}),
                     out.shape.count(), OperandArgument(c.a), OperandArgument(c.b),
                     cl_int{c.multiply}, c.shift, formula(c.activation), ViewArgument(out),
                     *c.a.view.array, *(c.b.view.array != nullptr ? c.b : c.a).view.array,
                     *out.array);
  }

  void max_pool(const View& in, const Window& window, const View& out) override {
    launch_on_values(kernels_, "max_pool", "nn/windows", in_fours({in, out}), out.shape.count(),
                     ViewArgument(in), WindowArgument(window), ViewArgument(out), *in.array,
                     *out.array);
  }

  void gather(const View& in, const Array<std::uint32_t>& sources, const View& out) override {
    launch_on_values(kernels_, "gather", "nn/elementwise", false, out.shape.count(),
                     ViewArgument(in), ViewArgument(out), sources, *in.array, *out.array);
  }

  void average_pool(const View& in, const View& out) override {
    Kernel& pool = reduction("average_pool");
    const std::size_t lanes = std::min<std::size_t>(pool.group(), 16);
    pool.launch_groups(out.shape.batch * ceil_div(out.shape.channels, lanes), ViewArgument(in),
                       ViewArgument(out), narrow(lanes), *in.array, *out.array);
  }

  void softmax(const View& in, std::size_t groups, float temperature, const View& out) override {
    reduction("softmax").launch_groups(out.shape.batch * groups, ViewArgument(in),
                                       ViewArgument(out), narrow(groups), temperature, *in.array,
                                       *out.array);
  }

  void repack(const Repacking& repacking, const Array<float>& from,
              const Array<float>& to) override {
    opencl::repack(kernels_, repacking, false, from, to);
  }

  void coulomb_grids(const MoleculeArrays& molecules, const Grid& grid, const PairLaw& law,
                     const View& out) override {
    paint("coulomb_grids", law_options(law), molecules, grid, out, LawArgument(law),
          static_cast<float>(law.scale));
  }

  void density_grids(const MoleculeArrays& molecules, const Grid& grid, double width,
                     const Array<std::uint32_t>& channels, const View& out) override {
    paint("density_grids", fmt::format(" -DCHANNELS={}", out.shape.channels), molecules, grid, out,
          static_cast<float>(1 / (width * width)), channels);
  }

 private:
  Kernel& reduction(std::string_view name) {
    return kernels_.get(name, {"common", "nn/tensor", "reduce", "nn/reductions"},
                        width_option(false), kernels_.line());
  }

  template <class... Args>
  void paint(std::string_view name, const std::string& options, const MoleculeArrays& molecules,
             const Grid& grid, const View& out, const Args&... args) {
    const std::size_t points = out.shape.batch * out.shape.cells();
    kernels_
        .get(name, {"common", "field/common", "nn/tensor", "nn/molecule_grids"},
             width_option(false) + options, kernels_.line())
        .launch_items(points, narrow(points), GridArgument(grid), ViewArgument(out), args...,
                      molecules.atoms, molecules.starts, *out.array);
  }

  Queue& queue_;
  Kernels& kernels_;
};

}  // namespace

void repack(Kernels& kernels, const Repacking& r, bool to_tf32, const Array<float>& from,
            const Array<float>& to) {
  const auto layout = [](const WeightLayout& w) {
    return std::array{cl_int(w.first), cl_int(w.group), cl_int(w.filter), cl_int(w.tap),
                      cl_int(w.channel)};
  };
  launch_on_values(kernels, "repack", "nn/elementwise", false,
                   r.groups * r.filters * r.taps * r.channels, narrow(r.filters), narrow(r.taps),
                   narrow(r.channels), layout(r.from), layout(r.to), cl_int{to_tf32}, from, to);
}

}  // namespace darkfield::opencl

std::unique_ptr<darkfield::TensorOps> darkfield::TensorOps::on_opencl(opencl::Device& device) {
  return std::make_unique<opencl::DeviceTensors>(device.queue, device.kernels);
}
