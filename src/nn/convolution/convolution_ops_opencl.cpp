// Launches the kernels around a convolution: im2col, repacking, and bias or batch norm.
#include <bit>
#include <tuple>

#include "nn/convolution/convolution_opencl.hpp"

namespace darkfield::opencl {
namespace {

struct SumsArgument {
  cl_uint cells, channels, lanes, parts;
  Storage storage;
};

class DeviceConvolutions final : public ConvolutionOps {
 public:
  DeviceConvolutions(Queue& queue, Kernels& kernels) : products_(queue, kernels) {}

  std::optional<Engine> engine() const override { return products_.engine(); }

  std::unique_ptr<BoundConvolution> bind(const Convolution& convolution, const Filters& filters,
                                         ConvolutionMethod method,
                                         std::size_t spare_bytes) override {
    return bind_own_convolution(products_, convolution, filters, method, spare_bytes);
  }

  Pass unfold(const View& in, const Window& window, const Size3& out_space, std::size_t first,
              std::size_t rows, const Array<float>& matrix) override {
    return bind_on_values(
        kernels_, "unfold", "nn/unfold", Access({in, dense_view(matrix, in.shape)}),
        rows * volume(window.size) * in.shape.channels, ViewArgument(in), WindowArgument(window),
        ViewArgument({.shape = {1, 1, out_space}}), narrow(first), *in.array, matrix);
  }

  Pass unfold_back(const Array<float>& matrix, const Window& window, const Size3& out_space,
                   std::size_t groups, const View& in_gradient) override {
    const std::size_t channels = in_gradient.shape.channels,
                      length = channels * volume(window.size);
    const View windows = dense_view(matrix, {1, length, out_space}, in_gradient.storage);
    return bind_on_values(kernels_, "unfold_back", "nn/unfold",
                          Access({in_gradient}, channels / groups), in_gradient.shape.count(),
                          ViewArgument(windows), WindowArgument(window), narrow(groups),
                          ViewArgument(in_gradient), matrix, *in_gradient.array);
  }

  Pass repack(const Repacking& repacking, const Array<float>& from,
              const Array<float>& to) override {
    return opencl::repack(kernels_, repacking, {}, from, to);
  }

  Pass weight_gradient(const Convolution& convolution, const View& in, const View& out_gradient,
                       const Array<float>& gradients, std::size_t first) override {
    return opencl::weight_gradient(products_, convolution, in, out_gradient, gradients, first);
  }

  Pass normalize(const Normalization& n, bool learning, const View& sums,
                 const Array<float>& values, const Array<float>& kept, const View& out) override {
    const Access access({sums, out});
    SumsArgument s{1, narrow(out.shape.channels), 0, 0, sums.storage};
    Pass partial_sums;
    if (n.batch_norm && learning)
      std::tie(s, partial_sums) = sum_channels(false, n, sums, kept, out);
    const std::size_t items = out.shape.count() / access.width;
    return in_order(
        {partial_sums,
         norm_kernel("keep_moments", Access::scalar({}))
             .bind_groups(s.channels, s, cl_int{n.batch_norm}, narrow(n.biases),
                          float{Normalization::kEpsilon}, float{Normalization::kRolling},
                          *sums.array, s.parts > 0 ? scratch_ : kept, values, kept),
         norm_kernel("normalize_forward", access)
             .bind_items(items, narrow(items), formula(n.activation), ViewArgument(sums),
                         ViewArgument(out), *sums.array, kept, *out.array)});
  }

  Pass normalize_back(const Normalization& n, const View& sums, const Array<float>& kept,
                      const View& gradient, const Array<float>& gradients) override {
    const auto [s, partial_sums] = sum_channels(true, n, sums, kept, gradient);
    std::vector<Pass> passes{partial_sums,
                             norm_kernel("keep_gradients", Access::scalar({}))
                                 .bind_groups(s.channels, s, cl_int{n.batch_norm}, narrow(n.biases),
                                              scratch_, gradients, kept)};
    if (!n.batch_norm) return in_order(passes);
    const Access access({sums, gradient});
    const std::size_t items = gradient.shape.count() / access.width;
    passes.emplace_back(norm_kernel("batch_norm_back", access)
                            .bind_items(items, narrow(items), ViewArgument(sums),
                                        ViewArgument(gradient), *sums.array, kept,
                                        *gradient.array));
    return in_order(passes);
  }

 private:
  Kernel& norm_kernel(std::string_view name, const Access& access) {
    return tensor_kernel(kernels_, name, "nn/normalization", access);
  }

  // The first stage of the reduction over a batch, into the scratch space.
  std::pair<SumsArgument, Pass> sum_channels(bool back, const Normalization& n, const View& sums,
                                             const Array<float>& kept, const View& view) {
    constexpr std::size_t kFewestCells = 4, kMostCells = 512, kGroupsToAUnit = 16;
    const Access access({sums, view});
    Kernel& kernel = norm_kernel("channel_sums", access);
    const std::size_t cells = view.shape.batch * view.shape.cells(),
                      runs = view.shape.channels / access.width;
    const std::size_t lanes = std::min({std::bit_ceil(runs), kernel.group(), std::size_t{32}});
    const std::size_t across = ceil_div(runs, lanes),
                      rounds = ceil_div(cells, kernel.group() / lanes);
    const std::size_t parts =
        std::clamp(kGroupsToAUnit * products_.queue.cl().description.compute_units / across,
                   ceil_div(rounds, kMostCells), ceil_div(rounds, kFewestCells));
    const SumsArgument s{narrow(cells), narrow(view.shape.channels), narrow(lanes), narrow(parts),
                         sums.storage};
    scratch_.grow(2 * parts * s.channels);
    return {s, kernel.bind_groups(across * parts, s, cl_int{back}, formula(n.activation),
                                  ViewArgument(view), *sums.array, kept, *view.array, scratch_)};
  }

  Products products_;
  Kernels& kernels_ = products_.kernels;
  Array<float>& scratch_ = products_.scratch;
};

}  // namespace

Pass repack(Kernels& kernels, const Repacking& r, const Packing& packing, const Array<float>& from,
            const Array<float>& to) {
  const auto layout = [](const WeightLayout& w) {
    return std::array{cl_int(w.first), cl_int(w.group), cl_int(w.filter), cl_int(w.tap),
                      cl_int(w.channel)};
  };
  const std::size_t depth = r.taps * r.channels, length = std::max(packing.length, depth);
  return bind_on_values(kernels, "repack", "nn/repack",
                        Access::scalar({dense_view(to, {}, packing.storage)}),
                        r.groups * r.filters * length, narrow(r.filters), narrow(length),
                        narrow(depth), narrow(r.channels), narrow(packing.merged), layout(r.from),
                        layout(r.to), cl_int{packing.to_tf32}, from, to);
}

}  // namespace darkfield::opencl

std::unique_ptr<darkfield::ConvolutionOps> darkfield::ConvolutionOps::on_opencl(
    opencl::Device& device) {
  return std::make_unique<opencl::DeviceConvolutions>(device.queue, device.kernels);
}
