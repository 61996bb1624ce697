// The gradient of a convolution's input, as one tiled convolution of its output's gradient. At a
// stride s, each block of s input cells is one row of the product, whose filters are its phases.
#include "nn/convolution/convolution_opencl.hpp"

namespace darkfield::opencl {
namespace {

// Along an axis, block q takes from outputs q - before on.
Convolution phased(const Convolution& c) {
  Convolution back{
      .in = c.out, .out = c.in, .window = {}, .groups = c.groups, .precision = c.precision};
  const Window& w = c.window;
  for (int a = 0; a < 3; ++a) {
    back.window.before[a] = (std::max(w.reach(a), w.before[a]) - w.before[a]) / w.stride[a];
    back.window.size[a] = back.window.before[a] + ceil_div(w.before[a], w.stride[a]) + 1;
    back.out.space[a] = ceil_div(c.in.space[a], w.stride[a]);
  }
  back.out.channels *= volume(w.stride);
  return back;
}

// For each phase and each tap of `back`: the tap of `forward` that joins the two cells, or -1.
std::vector<cl_int> forward_taps(const Window& forward, const Window& back) {
  std::vector<cl_int> taps;
  for (std::size_t i = 0; i < volume(forward.stride) * volume(back.size); ++i) {
    const Size3 phase = unflatten(i / volume(back.size), forward.stride),
                own = unflatten(i % volume(back.size), back.size);
    Size3 tap;
    bool joins = true;
    for (int a = 0; a < 3; ++a) {
      // Below zero it wraps, and is past the window.
      const std::size_t reach =
          phase[a] + forward.before[a] + forward.stride[a] * (back.before[a] - own[a]);
      tap[a] = reach / forward.dilation[a];
      joins = joins && reach <= forward.reach(a) && reach % forward.dilation[a] == 0;
    }
    taps.push_back(joins ? static_cast<cl_int>(flatten(tap, forward.size)) : -1);
  }
  return taps;
}

// Groups merge as they do going forward, whatever the number of phases.
Convolution regrouped(const Products& products, const Convolution& c) {
  Convolution back = products.regrouped(phased(c));
  back.groups = products.regrouped(c).groups;
  return back;
}

class PhasedGradient final : public BoundConvolution {
 public:
  PhasedGradient(Products& products, const Convolution& c, std::size_t spare_bytes)
      : stride_(c.window.stride),
        product_(products, phased(c), regrouped(products, c), spare_bytes,
                 forward_taps(c.window, phased(c).window)) {}

  Pass pass(const View& in, const View* residual, const View& out,
            const Array<float>& /*scratch*/) override {
    return fused_pass(in, {.out = out, .residual = residual != nullptr ? *residual : View{}});
  }

  Pass fused_pass(const View& in, const FusedOutputs& given) override {
    FusedOutputs outputs = given;
    outputs.factor = stride_;
    if (volume(stride_) > 1) outputs.resampling = FusedOutputs::Resampling::phased;
    return product_.pass(in, product_.group_channels(), {outputs});
  }

  Pass reload(const Array<float>& values, const WeightLayout& layout) override {
    WeightLayout back = layout;
    std::swap(back.filter, back.channel);
    return product_.reload(values, back);
  }

 private:
  Size3 stride_;
  TiledConvolution product_;
};

}  // namespace

std::unique_ptr<BoundConvolution> bind_input_gradient(Products& products, const Convolution& c,
                                                      std::size_t spare_bytes) {
  constexpr double kMostWaste = 4;  // of products with zeros, past which col2im is faster
  if (is_for_depthwise_kernels(c)) return bind_depthwise(products, c, {}, true);
  if (phased(c).flops() > kMostWaste * c.flops()) return nullptr;
  return std::make_unique<PhasedGradient>(products, c, spare_bytes);
}

}  // namespace darkfield::opencl
