#include "nn/convolution/input_gradient.hpp"

#include <vector>

#include "nn/convolution/convolution.hpp"

namespace darkfield {
namespace {

std::size_t reach(const Window& window, int axis) {
  return (window.size[axis] - 1) * window.dilation[axis];
}

// Not where the output is much smaller than the input, as that of [connected] is.
bool suits_mirroring(const Convolution& c) {
  for (int a = 0; a < 3; ++a) {
    if (c.window.stride[a] != 1 || c.window.before[a] > reach(c.window, a)) return false;
  }
  return 2 * c.out.cells() > c.in.cells();
}

}  // namespace

WeightLayout learned_layout(const Convolution& c, std::size_t first) {
  const auto filters = static_cast<std::ptrdiff_t>(c.out.channels / c.groups);
  return {.first = static_cast<std::ptrdiff_t>(first),
          .group = filters * static_cast<std::ptrdiff_t>(c.filter_size()),
          .filter = 1,
          .tap = filters * static_cast<std::ptrdiff_t>(c.in.channels / c.groups),
          .channel = filters};
}

std::unique_ptr<BoundConvolution> bind_reloadable(Backend& backend, const Convolution& c) {
  const std::vector<float> zeros(c.out.channels * c.filter_size());
  const bool by_gemm =
      backend.info().tuning.of<NetworkTuning>().convolution == ConvolutionMethod::gemm;
  return bind_convolution(backend, c, {zeros, std::span(zeros).first(c.out.channels)},
                          by_gemm ? ConvolutionMethod::gemm : ConvolutionMethod::direct,
                          backend.slab_points() * sizeof(float));
}

InputGradient::InputGradient(Backend& backend, const Convolution& convolution)
    : backend_(backend), c_(convolution), mirrored_(suits_mirroring(c_)), windows_shape_(c_.out) {
  Convolution back = c_;
  std::swap(back.in, back.out);
  if (mirrored_) {
    for (int a = 0; a < 3; ++a) back.window.before[a] = reach(c_.window, a) - c_.window.before[a];
  } else {
    windows_shape_.channels = c_.groups * c_.filter_size();
    windows_shape_.batch = std::clamp<std::size_t>(
        backend.slab_points() / windows_shape_.sample_size(), 1, c_.out.batch);
    back.in.batch = windows_shape_.batch;
    back.out = windows_shape_;
    back.window = {};
  }
  bound_ = bind_reloadable(backend, back);
}

Pass InputGradient::reload(const Array<float>& values, const WeightLayout& layout) {
  WeightLayout back = layout;
  std::swap(back.filter, back.channel);
  if (mirrored_) {
    back.first += static_cast<std::ptrdiff_t>(volume(c_.window.size) - 1) * layout.tap;
    back.tap = -layout.tap;
  }
  return bound_->reload(values, back);
}

Pass InputGradient::pass(const View& out_gradient, const View& in_gradient,
                         const Array<float>& scratch, Array<float>& windows_array) {
  if (mirrored_) return bound_->pass(out_gradient, nullptr, in_gradient, scratch);
  windows_array.grow(windows_shape_.count());
  std::vector<Pass> passes;
  for (std::size_t first = 0; first < c_.out.batch; first += windows_shape_.batch) {
    View from = out_gradient, to = in_gradient,
         windows{&windows_array, 0, windows_shape_.channels, windows_shape_};
    from.offset += first * from.shape.cells() * from.pitch;
    to.offset += first * to.shape.cells() * to.pitch;
    from.shape.batch = to.shape.batch = windows.shape.batch =
        std::min(windows_shape_.batch, c_.out.batch - first);
    passes.push_back(bound_->pass(from, nullptr, windows, scratch));
    passes.push_back(backend_.ops<ConvolutionOps>().unfold_back(windows_array, c_.window,
                                                                c_.out.space, c_.groups, to));
  }
  return in_order(passes);
}

}  // namespace darkfield
