// Launches kernels/nn/depthwise.cl.
#include <bit>

#include "base/memory.hpp"
#include "nn/convolution/convolution_opencl.hpp"

namespace darkfield::opencl {
namespace {

struct StripsArgument {
  ViewArgument in, out;
  WindowArgument window;
  Divisor runs, strips, rows, planes;
};

// A launch's strips of output cells.
struct Strips {
  // A strip's sums take many registers, so it has at most four channels.
  Strips(const Window& w, const View& in, const View& out, const View& other = {})
      : access({in, out, other}, 4),
        cells(w.reach(2) + 3 * w.stride[2] < 16 ? 4 : 1),
        count(out.shape.batch * out.shape.cells() / out.shape.space[2] *
              ceil_div(out.shape.space[2], cells)),
        runs(out.shape.channels / access.width),
        argument{ViewArgument(in),
                 ViewArgument(out),
                 WindowArgument(w),
                 Divisor(runs),
                 Divisor(ceil_div(out.shape.space[2], cells)),
                 Divisor(out.shape.space[1]),
                 Divisor(out.shape.space[0])},
        options(fmt::format(" -DSTRIP={} -DTAPS={} -DSTRIDE={} -DDILATION={}", cells, w.size[2],
                            w.stride[2], w.dilation[2])) {}

  Kernel& kernel(Kernels& kernels, std::string_view name) const {
    return tensor_kernel(kernels, name, "nn/depthwise", access, options);
  }

  Access access;
  std::size_t cells, count, runs;
  StripsArgument argument;
  std::string options;
};

// As a forward convolution, or with `back` as the gradient of its input.
class Depthwise final : public BoundConvolution {
 public:
  Depthwise(Products& products, const Convolution& c, const Filters& filters, bool back)
      : kernels_(products.kernels), c_(c), back_(back), weights_(products.queue) {
    std::vector<float> packed(c.out.channels * (c.filter_size() + 1));
    if (!filters.weights.empty())
      transpose(filters.weights, c.out.channels, std::span(packed).first(filters.weights.size()));
    std::ranges::copy_backward(filters.bias, packed.end());
    weights_.upload(packed);
  }

  Pass pass(const View& in, const View* residual, const View& out,
            const Array<float>& /*scratch*/) override {
    const View skip = residual != nullptr ? *residual : View{};
    const Strips strips(c_.window, in, out, skip);
    if (back_) {
      const SharesArgument shares(out.shape, strips.access);
      return strips.kernel(kernels_, "depthwise_back")
          .bind_items(shares.items, shares, ViewArgument(in), WindowArgument(c_.window),
                      ViewArgument(skip), ViewArgument(out), weights_, *in.array, skip.array,
                      *out.array);
    }
    const std::size_t items = strips.count * strips.runs;
    return strips.kernel(kernels_, "depthwise")
        .bind_items(items, narrow(items), strips.argument, ViewArgument(skip),
                    formula(c_.activation), formula(c_.last), weights_, *in.array, skip.array,
                    *out.array);
  }

  Pass reload(const Array<float>& values, const WeightLayout& layout) override {
    return repack(kernels_, {c_, layout, WeightLayout::depthwise(c_)}, {}, values, weights_);
  }

 private:
  Kernels& kernels_;
  Convolution c_;
  bool back_;
  Array<float> weights_;
};

}  // namespace

std::unique_ptr<BoundConvolution> bind_depthwise(Products& products, const Convolution& c,
                                                 const Filters& filters, bool back) {
  return std::make_unique<Depthwise>(products, c, filters, back);
}

Pass depthwise_weight_gradient(Products& products, const Convolution& c, const View& in,
                               const View& out_gradient, const Array<float>& gradients,
                               std::size_t first) {
  constexpr std::size_t kGroupsToAUnit = 8, kFewestRounds = 4;
  const Strips strips(c.window, in, out_gradient);
  const Kernel& kernel = strips.kernel(products.kernels, "depthwise_weights_back");
  const std::size_t lanes = std::min({std::bit_ceil(strips.runs), kernel.group(), std::size_t{16}});
  const std::size_t across = ceil_div(strips.runs, lanes) * c.window.size[0] * c.window.size[1];
  const std::size_t parts =
      std::min(ceil_div(kGroupsToAUnit * products.queue.cl().description.compute_units, across),
               ceil_div(strips.count, kFewestRounds * kernel.group() / lanes));
  products.scratch.grow(parts * c.out.channels * c.filter_size());
  return in_order(
      {kernel.bind_groups(parts * across, strips.argument, narrow(strips.count), narrow(lanes),
                          narrow(parts), *in.array, *out_gradient.array, products.scratch),
       add_parts(products, c, c, parts, gradients, first)});
}

}  // namespace darkfield::opencl
