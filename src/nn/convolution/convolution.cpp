#include "nn/convolution/convolution.hpp"

#include <vector>

#include "device/gemm.hpp"

namespace darkfield {
namespace {

class GemmConvolution final : public BoundConvolution {
 public:
  GemmConvolution(Backend& backend, const Convolution& convolution, const Filters& filters)
      : backend_(backend), c_(convolution), weights_(backend), bias_(backend) {
    // Each filter from [channel][tap] to the [tap][channel] of unfolded rows.
    const std::size_t taps = volume(c_.window.size), channels = c_.in.channels / c_.groups;
    std::vector<float> turned(taps > 1 ? filters.weights.size() : 0);
    for (std::size_t i = 0; i < turned.size(); ++i) {
      const auto [filter, tap, channel] = unflatten(i, {c_.out.channels, taps, channels});
      turned[i] = filters.weights[(filter * channels + channel) * taps + tap];
    }
    weights_.upload(taps > 1 ? turned : filters.weights);
    bias_.upload(filters.bias);
  }

  std::size_t scratch() const override {
    return c_.is_pointwise() ? 0 : rows_at_once() * c_.filter_size();
  }

  void run(const View& in, const View* residual, const View& out,
           const Array<float>& scratch) override {
    const std::size_t cells = out.shape.batch * out.shape.cells(), depth = c_.filter_size();
    const std::size_t filters = c_.out.channels / c_.groups;
    const std::size_t at_once = c_.is_pointwise() ? cells : rows_at_once();
    View part = in;
    part.shape.channels = c_.in.channels / c_.groups;
    for (std::size_t group = 0; group < c_.groups; ++group, part.offset += part.shape.channels) {
      for (std::size_t first = 0; first < cells; first += at_once) {
        const std::size_t rows = std::min(at_once, cells - first);
        if (!c_.is_pointwise())
          backend_.ops<TensorOps>().unfold(part, c_.window, c_.out.space, first, rows, scratch);
        backend_.gemm(
            {.transpose_b = true,
             .m = rows,
             .n = filters,
             .k = depth,
             .a = c_.is_pointwise() ? GemmMatrix{in.array, part.offset, in.pitch}
                                    : GemmMatrix{&scratch, 0, depth},
             .b = {&weights_, group * filters * depth, depth},
             .c = {out.array, out.offset + first * out.pitch + group * filters, out.pitch}});
      }
    }
    // A pitch of zero gives every sample the same bias.
    const Operand bias{.view = {&bias_, 0, 0, {out.shape.batch, c_.out.channels}}, .step = {}};
    backend_.ops<TensorOps>().combine({.a = {out}, .b = bias, .activation = c_.activation}, out);
    if (residual == nullptr) return;
    backend_.ops<TensorOps>().combine({.a = {out}, .b = {*residual}, .activation = c_.last}, out);
  }

  void reload(const Array<float>& values, const WeightLayout& layout) override {
    backend_.ops<TensorOps>().repack(
        {c_, layout, WeightLayout::in_rows(c_, c_.out.channels / c_.groups, c_.filter_size())},
        values, weights_);
  }

 private:
  std::size_t rows_at_once() const {
    const std::size_t rows = backend_.slab_points() / 2 / c_.filter_size();
    return std::clamp<std::size_t>(rows, 1, c_.out.batch * c_.out.cells());
  }

  Backend& backend_;
  Convolution c_;
  Array<float> weights_;
  Array<float> bias_;
};

}  // namespace

std::unique_ptr<BoundConvolution> bind_convolution(Backend& backend, const Convolution& convolution,
                                                   const Filters& filters, ConvolutionMethod method,
                                                   std::size_t spare_bytes) {
  if (method != ConvolutionMethod::gemm) {
    if (auto own = backend.ops<TensorOps>().bind(convolution, filters, method, spare_bytes))
      return own;
  }
  return std::make_unique<GemmConvolution>(backend, convolution, filters);
}

}  // namespace darkfield
