#include "nn/convolution/convolution.hpp"

#include <cmath>
#include <vector>

#include "device/gemm.hpp"
#include "nn/ops/combine.hpp"
#include "nn/ops/max_pool.hpp"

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

std::optional<FusedOutputs> as_follower(const AnyOp& op, std::span<const Shape> inputs,
                                        const Shape& out) {
  if (const auto* pool = op.as<MaxPool>()) {
    const Window& w = pool->window;
    for (int a = 0; a < 3; ++a) {
      if (w.size[a] > 2 || w.stride[a] != w.size[a] || w.before[a] != 0 ||
          out.space[a] != ceil_div(inputs[0].space[a], w.size[a]))
        return std::nullopt;
    }
    return FusedOutputs{.resampling = FusedOutputs::Resampling::pooled, .factor = w.size};
  }
  const auto* combine = op.as<Combine>();
  if (combine == nullptr) return std::nullopt;
  const Combination& c = combine->combination;
  Operand a = c.a, b = c.b;
  a.repeat = b.step = {1, 1, 1};
  if (c.multiply || c.shift != 0 || a.scale != 1 || a.sparse || !is_identity_map(a) ||
      inputs[0].channels != out.channels)
    return std::nullopt;
  for (int axis = 0; axis < 3; ++axis) {
    if (out.space[axis] != inputs[0].space[axis] * c.a.repeat[axis]) return std::nullopt;
    if (inputs.size() > 1 && (out.space[axis] - 1) * c.b.step[axis] >= inputs[1].space[axis])
      return std::nullopt;
  }
  if (inputs.size() == 1 && c.activation == Activation::linear)
    return FusedOutputs{.factor = c.a.repeat};
  if (inputs.size() == 1 || volume(c.a.repeat) > 1 || volume(c.b.step) == 0 || b.scale != 1 ||
      !is_identity_map(b))
    return std::nullopt;
  return FusedOutputs{.residual_step = c.b.step, .last = c.activation};
}

Pass Convolve::forward_with(const Binding& binding, const AnyOp& follower, const Binding& its,
                            bool keeps_own) const {
  std::vector<Shape> shapes;
  for (const View& view : its.in) shapes.push_back(view.shape);
  FusedOutputs outputs = as_follower(follower, shapes, its.out.shape).value();
  if (its.in.size() > 1) {
    if (keeps_own || binding.in.size() > 1) return {};
    outputs.out = its.out;
    outputs.residual = its.in[1];
  } else {
    outputs.out = binding.out;
    if (!keeps_own) outputs.out.array = nullptr;
    if (binding.in.size() > 1) outputs.residual = binding.in[1];
    outputs.last = convolution.last;
    outputs.resampled = its.out;
  }
  return bound(binding).fused_pass(binding.in[0], outputs);
}

BoundConvolution& Convolve::bound(const Binding& binding) const {
  Workspace& work = binding.work;
  return binding.kept([&] {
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
}

Pass Convolve::forward(const Binding& binding) const {
  BoundConvolution& own = bound(binding);
  binding.work.scratch.grow(own.scratch());
  return own.pass(binding.in[0], binding.in.size() > 1 ? &binding.in[1] : nullptr, binding.out,
                  binding.work.scratch);
}

}  // namespace darkfield
