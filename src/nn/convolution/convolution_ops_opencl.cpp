// The convolution operators of an OpenCL device, and the launches of im2col and repacking.
#include "nn/convolution/convolution_opencl.hpp"

namespace darkfield::opencl {
namespace {

struct PackingArgument {
  Divisor channels, own_channels, filters, phase_filters, own_filters, runs;
  cl_uint depth, merged, source_channels;
  cl_int has_taps, to_tf32;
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

  std::unique_ptr<BoundConvolution> bind_input_gradient(const Convolution& convolution,
                                                        std::size_t spare_bytes) override {
    return opencl::bind_input_gradient(products_, convolution, spare_bytes);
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
    return bind_on_shares(kernels_, "unfold_back", "nn/unfold",
                          Access({in_gradient}, channels / groups), in_gradient.shape,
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

  Pass normalize(const Normalization& n, bool learning, const NormalizedTensors& tensors,
                 const Array<float>& values) override {
    return opencl::normalize(products_, n, learning, tensors, values);
  }

  Pass normalize_back(const Normalization& n, const NormalizedTensors& tensors,
                      const View& gradient, const Array<float>& gradients) override {
    return opencl::normalize_back(products_, n, tensors, gradient, gradients);
  }

 private:
  Products products_;
  Kernels& kernels_ = products_.kernels;
};

}  // namespace

Pass repack(Kernels& kernels, const Repacking& r, const Packing& packing, const Array<float>& from,
            const Array<float>& to) {
  const auto layout = [](const WeightLayout& w) {
    return std::array{cl_int(w.first), cl_int(w.group), cl_int(w.filter), cl_int(w.tap),
                      cl_int(w.channel)};
  };
  const std::size_t depth = r.taps * r.channels, length = std::max(packing.length, depth);
  const std::size_t phase_filters =
      packing.taps != nullptr ? r.filters * r.taps / packing.taps->size() : r.filters;
  const Access access({dense_view(to, {1, packing.length > 0 ? length : 1}, packing.storage)});
  const PackingArgument argument{Divisor(r.channels),
                                 Divisor(r.channels / packing.merged),
                                 Divisor(r.filters),
                                 Divisor(phase_filters),
                                 Divisor(phase_filters / packing.merged),
                                 Divisor(length / access.width),
                                 narrow(depth),
                                 narrow(packing.merged),
                                 narrow(packing.source_channels),
                                 packing.taps != nullptr,
                                 packing.to_tf32};
  return bind_on_values(kernels, "repack", "nn/repack", access, r.groups * r.filters * length,
                        argument, layout(r.from), layout(r.to), packing.taps, from, to);
}

}  // namespace darkfield::opencl

std::unique_ptr<darkfield::ConvolutionOps> darkfield::ConvolutionOps::on_opencl(
    opencl::Device& device) {
  return std::make_unique<opencl::DeviceConvolutions>(device.queue, device.kernels);
}
