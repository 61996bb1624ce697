#include "nn/convolution/convolution.hpp"

#include <cmath>
#include <vector>

#include "device/gemm.hpp"
#include "nn/ops/combine.hpp"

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
    return unfolded_floats() + (is_narrow() ? c_.out.count() : 0);
  }

  Pass pass(const View& in, const View* residual, const View& out,
            const Array<float>& scratch) override {
    const std::size_t cells = out.shape.batch * out.shape.cells(), depth = c_.filter_size();
    const std::size_t filters = c_.out.channels / c_.groups;
    const std::size_t at_once = unfolds() ? rows_at_once() : cells;
    const View sums =
        is_narrow() ? View{&scratch, unfolded_floats(), c_.out.channels, out.shape} : out;
    std::vector<Pass> passes;
    View part = in;
    part.shape.channels = c_.in.channels / c_.groups;
    for (std::size_t group = 0; group < c_.groups; ++group, part.offset += part.shape.channels) {
      for (std::size_t first = 0; first < cells; first += at_once) {
        const std::size_t rows = std::min(at_once, cells - first);
        if (unfolds())
          passes.push_back(backend_.ops<ConvolutionOps>().unfold(part, c_.window, c_.out.space,
                                                                 first, rows, scratch));
        const Gemm product{
            .transpose_b = true,
            .m = rows,
            .n = filters,
            .k = depth,
            .a = unfolds() ? GemmMatrix{&scratch, 0, depth}
                           : GemmMatrix{in.array, part.offset, in.pitch},
            .b = {&weights_, group * filters * depth, depth},
            .c = {sums.array, sums.offset + first * sums.pitch + group * filters, sums.pitch}};
        passes.emplace_back([this, product] { backend_.gemm(product); });
      }
    }
    // A pitch of zero gives every sample the same bias.
    const Operand bias{.view = {&bias_, 0, 0, {out.shape.batch, c_.out.channels}}, .step = {}};
    passes.push_back(combine(backend_, {.a = {sums}, .b = bias, .activation = c_.activation}, out));
    if (residual != nullptr)
      passes.push_back(
          combine(backend_, {.a = {out}, .b = {*residual}, .activation = c_.last}, out));
    return in_order(passes);
  }

  Pass reload(const Array<float>& values, const WeightLayout& layout) override {
    return backend_.ops<ConvolutionOps>().repack(
        {c_, layout, WeightLayout::in_rows(c_, c_.out.channels / c_.groups, c_.filter_size())},
        values, weights_);
  }

 private:
  // `gemm` takes only floats, so 16-bit tensors pass through the scratch space.
  bool is_narrow() const { return storage_of(c_.precision) != Storage::float32; }
  bool unfolds() const { return is_narrow() || !c_.is_pointwise(); }
  std::size_t unfolded_floats() const { return unfolds() ? rows_at_once() * c_.filter_size() : 0; }
  std::size_t rows_at_once() const {
    const std::size_t rows = backend_.slab_points() / 2 / c_.filter_size();
    return std::clamp<std::size_t>(rows, 1, c_.out.batch * c_.out.cells());
  }

  Backend& backend_;
  Convolution c_;
  Array<float> weights_;
  Array<float> bias_;
};

bool are_subnormal_in_fp16(std::span<const float> weights) {
  return std::ranges::all_of(weights, [](float w) { return std::abs(w) < 0x1p-14F; }) &&
         std::ranges::any_of(weights, [](float w) { return w != 0; });
}

}  // namespace

std::unique_ptr<BoundConvolution> bind_convolution(Backend& backend, const Convolution& convolution,
                                                   const Filters& filters, ConvolutionMethod method,
                                                   std::size_t spare_bytes) {
  if (method != ConvolutionMethod::gemm) {
    if (auto own = backend.ops<ConvolutionOps>().bind(convolution, filters, method, spare_bytes))
      return own;
  }
  return std::make_unique<GemmConvolution>(backend, convolution, filters);
}

Precision precision_on(Backend& backend, Precision asked) {
  if (asked == Precision::fp32 || backend.opencl() == nullptr) return Precision::fp32;
  if (asked != Precision::tf32) return asked;
  return backend.ops<ConvolutionOps>().engine() >= Engine::warps ? asked : Precision::fp32;
}

Convolution sized_for(const Workspace& work, Convolution convolution) {
  convolution.in.batch = convolution.out.batch = work.batch;
  convolution.precision = work.precision;
  return convolution;
}

Pass Convolve::forward(const Binding& binding) const {
  Workspace& work = binding.work;
  BoundConvolution& bound = binding.kept([&] {
    Backend& backend = work.backend;
    FilterValues& values = work.staging;
    load(values);
    if (work.precision == Precision::fp16 && are_subnormal_in_fp16(values.weights))
      fail<WeightsUnderflow>("a layer's weights are all below 6.1e-5, where fp16 loses digits");
    const std::size_t plain =
        backend.bytes_held() +
        sizeof(float) * floats_for(values.weights.size(), storage_of(work.precision));
    auto made =
        bind_convolution(backend, sized_for(work, convolution), {values.weights, values.bias},
                         backend.info().tuning.of<NetworkTuning>().convolution, work.spare_bytes);
    // Only what packing adds to the weights counts against the spare memory; scratch is shared.
    work.spare_bytes -= std::min(work.spare_bytes, std::max(backend.bytes_held(), plain) - plain);
    return made;
  });
  work.scratch.grow(bound.scratch());
  return bound.pass(binding.in[0], binding.in.size() > 1 ? &binding.in[1] : nullptr, binding.out,
                    work.scratch);
}

}  // namespace darkfield
