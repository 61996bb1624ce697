// Launches the kernels around a convolution: im2col, repacking, and bias or batch norm.
#include <bit>
#include <tuple>

#include "nn/convolution/convolution_opencl.hpp"

namespace darkfield::opencl {
namespace {

struct SumsArgument {
  cl_uint cells, channels, lanes, parts;
};

class DeviceConvolutions final : public ConvolutionOps {
 public:
  DeviceConvolutions(Queue& queue, Kernels& kernels)
      : queue_(queue), kernels_(kernels), scratch_(queue) {}

  std::unique_ptr<BoundConvolution> bind(const Convolution& convolution, const Filters& filters,
                                         ConvolutionMethod method,
                                         std::size_t spare_bytes) override {
    return bind_own_convolution(queue_, kernels_, convolution, filters, method, spare_bytes);
  }

  Pass unfold(const View& in, const Window& window, const Size3& out_space, std::size_t first,
              std::size_t rows, const Array<float>& matrix) override {
    return bind_on_values(kernels_, "unfold", "nn/unfold", in_fours({in}),
                          rows * volume(window.size) * in.shape.channels, ViewArgument(in),
                          WindowArgument(window), ViewArgument({.shape = {1, 1, out_space}}),
                          narrow(first), *in.array, matrix);
  }

  Pass unfold_back(const Array<float>& matrix, const Window& window, const Size3& out_space,
                   std::size_t groups, const View& in_gradient) override {
    const std::size_t channels = in_gradient.shape.channels,
                      length = channels * volume(window.size);
    return bind_on_values(
        kernels_, "unfold_back", "nn/unfold", in_fours({in_gradient}) && channels / groups % 4 == 0,
        in_gradient.shape.count(), ViewArgument({&matrix, 0, length, {1, length, out_space}}),
        WindowArgument(window), narrow(groups), ViewArgument(in_gradient), matrix,
        *in_gradient.array);
  }

  Pass repack(const Repacking& repacking, const Array<float>& from,
              const Array<float>& to) override {
    return opencl::repack(kernels_, repacking, false, from, to);
  }

  Pass weight_gradient(const Convolution& convolution, const View& in, const View& out_gradient,
                       const Array<float>& gradients, std::size_t first) override {
    return opencl::weight_gradient(queue_, kernels_, convolution, in, out_gradient, gradients,
                                   first, scratch_);
  }

  Pass normalize(const Normalization& n, bool learning, const View& sums,
                 const Array<float>& values, const Array<float>& kept, const View& out) override {
    const bool fours = in_fours({out});
    SumsArgument s{1, narrow(out.shape.channels), 0, 0};
    Pass partial_sums;
    if (n.batch_norm && learning)
      std::tie(s, partial_sums) = sum_channels(false, n, sums, kept, out);
    const std::size_t items = out.shape.count() / (fours ? 4 : 1);
    return in_order(
        {partial_sums,
         norm_kernel("keep_moments", false)
             .bind_groups(s.channels, s, cl_int{n.batch_norm}, narrow(n.biases),
                          float{Normalization::kEpsilon}, float{Normalization::kRolling},
                          *sums.array, s.parts > 0 ? scratch_ : kept, values, kept),
         norm_kernel("normalize_forward", fours)
             .bind_items(items, narrow(items), formula(n.activation), ViewArgument(out),
                         *sums.array, kept, *out.array)});
  }

  Pass normalize_back(const Normalization& n, const View& sums, const Array<float>& kept,
                      const View& gradient, const Array<float>& gradients) override {
    const auto [s, partial_sums] = sum_channels(true, n, sums, kept, gradient);
    std::vector<Pass> passes{partial_sums,
                             norm_kernel("keep_gradients", false)
                                 .bind_groups(s.channels, s, cl_int{n.batch_norm}, narrow(n.biases),
                                              scratch_, gradients, kept)};
    if (!n.batch_norm) return in_order(passes);
    const bool fours = in_fours({gradient});
    const std::size_t items = gradient.shape.count() / (fours ? 4 : 1);
    passes.emplace_back(norm_kernel("batch_norm_back", fours)
                            .bind_items(items, narrow(items), ViewArgument(gradient), *sums.array,
                                        kept, *gradient.array));
    return in_order(passes);
  }

 private:
  Kernel& norm_kernel(std::string_view name, bool fours) {
    return reducing_kernel(kernels_, name, "nn/normalization", fours);
  }

  // The first stage of the reduction over a batch, into the scratch space.
  std::pair<SumsArgument, Pass> sum_channels(bool back, const Normalization& n, const View& sums,
                                             const Array<float>& kept, const View& view) {
    constexpr std::size_t kFewestCells = 4, kMostCells = 512, kGroupsToAUnit = 16;
    const bool fours = in_fours({view});
    Kernel& kernel = norm_kernel("channel_sums", fours);
    const std::size_t cells = view.shape.batch * view.shape.cells(),
                      runs = view.shape.channels / (fours ? 4 : 1);
    const std::size_t lanes = std::min({std::bit_ceil(runs), kernel.group(), std::size_t{32}});
    const std::size_t across = ceil_div(runs, lanes),
                      rounds = ceil_div(cells, kernel.group() / lanes);
    const std::size_t parts =
        std::clamp(kGroupsToAUnit * queue_.cl().description.compute_units / across,
                   ceil_div(rounds, kMostCells), ceil_div(rounds, kFewestCells));
    const SumsArgument s{narrow(cells), narrow(view.shape.channels), narrow(lanes), narrow(parts)};
    scratch_.grow(2 * parts * s.channels);
    return {s, kernel.bind_groups(across * parts, s, cl_int{back}, formula(n.activation),
                                  ViewArgument(view), *sums.array, kept, *view.array, scratch_)};
  }

  Queue& queue_;
  Kernels& kernels_;
  Array<float> scratch_;  // not preserved between operators
};

}  // namespace

Pass repack(Kernels& kernels, const Repacking& r, bool to_tf32, const Array<float>& from,
            const Array<float>& to) {
  const auto layout = [](const WeightLayout& w) {
    return std::array{cl_int(w.first), cl_int(w.group), cl_int(w.filter), cl_int(w.tap),
                      cl_int(w.channel)};
  };
  return bind_on_values(kernels, "repack", "nn/repack", false,
                        r.groups * r.filters * r.taps * r.channels, narrow(r.filters),
                        narrow(r.taps), narrow(r.channels), layout(r.from), layout(r.to),
                        cl_int{to_tf32}, from, to);
}

}  // namespace darkfield::opencl

std::unique_ptr<darkfield::ConvolutionOps> darkfield::ConvolutionOps::on_opencl(
    opencl::Device& device) {
  return std::make_unique<opencl::DeviceConvolutions>(device.queue, device.kernels);
}
