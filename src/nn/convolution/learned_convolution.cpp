#include "nn/convolution/learned_convolution.hpp"

#include <optional>

#include "nn/convolution/convolution.hpp"
#include "nn/ops/combine.hpp"

namespace darkfield {
namespace {

// False also where the output is much smaller than the input, as in [connected].
bool suits_mirroring(const Convolution& c) {
  for (int a = 0; a < 3; ++a) {
    if (c.window.stride[a] != 1 || c.window.before[a] > c.window.reach(a)) return false;
  }
  return 2 * c.out.cells() > c.in.cells();
}

// [group][tap][channel][filter], from `first` on: the layout of the learned parameters.
WeightLayout learned_layout(const Convolution& c, std::size_t first) {
  const auto filters = static_cast<std::ptrdiff_t>(c.out.channels / c.groups);
  return {.first = static_cast<std::ptrdiff_t>(first),
          .group = filters * static_cast<std::ptrdiff_t>(c.filter_size()),
          .filter = 1,
          .tap = filters * static_cast<std::ptrdiff_t>(c.in.channels / c.groups),
          .channel = filters};
}

bool forces_gemm(const Backend& backend) {
  return backend.info().tuning.of<NetworkTuning>().convolution == ConvolutionMethod::gemm;
}

// Its weights and biases are zero until it is reloaded.
std::unique_ptr<BoundConvolution> bind_reloadable(Backend& backend, const Convolution& c) {
  const std::vector<float> zeros(c.out.channels * c.filter_size());
  return bind_convolution(
      backend, c, {zeros, std::span(zeros).first(c.out.channels)},
      forces_gemm(backend) ? ConvolutionMethod::gemm : ConvolutionMethod::direct,
      backend.slab_points() * sizeof(float));
}

// The data gradient where the backend has no kernel for it. At stride 1 it is a convolution with
// mirrored filters. At larger strides that would mostly multiply zeros, so a pointwise convolution
// gives each window's gradient for col2im.
class InputGradient {
 public:
  InputGradient(Backend& backend, const Convolution& convolution)
      : backend_(backend), c_(convolution), mirrored_(suits_mirroring(c_)), windows_shape_(c_.out) {
    Convolution back = c_;
    std::swap(back.in, back.out);
    if (mirrored_) {
      for (int a = 0; a < 3; ++a) back.window.before[a] = c_.window.reach(a) - c_.window.before[a];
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

  std::size_t scratch() const { return bound_->scratch(); }

  // `layout` is a learned_layout.
  Pass reload(const Array<float>& values, const WeightLayout& layout) {
    WeightLayout back = layout;
    std::swap(back.filter, back.channel);
    if (mirrored_) {
      back.first += static_cast<std::ptrdiff_t>(volume(c_.window.size) - 1) * layout.tap;
      back.tap = -layout.tap;
    }
    return bound_->reload(values, back);
  }

  // `windows_array` is more scratch space, which grows as needed.
  Pass pass(const View& out_gradient, const View& in_gradient, const Array<float>& scratch,
            Array<float>& windows_array) {
    if (mirrored_) return bound_->pass(out_gradient, nullptr, in_gradient, scratch);
    View windows = scratch_view(windows_array, windows_shape_, in_gradient.storage);
    std::vector<Pass> passes;
    for (std::size_t first = 0; first < c_.out.batch; first += windows_shape_.batch) {
      View from = out_gradient, to = in_gradient;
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

 private:
  Backend& backend_;
  Convolution c_;
  bool mirrored_;
  Shape windows_shape_;  // of the samples that are done at once
  std::unique_ptr<BoundConvolution> bound_;
};

class LearnedConvolution final : public Op {
 public:
  LearnedConvolution(const Convolution& convolution, const LayerParameters& where,
                     const Parameters& parameters, bool passes_back)
      : convolution_(convolution),
        normalization_{convolution.activation, where.batch_norm, where.biases,
                       convolution.residual_step, convolution.last},
        where_(where),
        parameters_(parameters),
        passes_back_(passes_back) {
    convolution_.activation = convolution_.last = Activation::linear;
  }

  Pass forward(const Binding& binding) const override {
    State& own = state(binding);
    NormalizedTensors all = tensors(binding);
    const bool learning = binding.learning && learns();
    BatchSums moments{&own.partials};
    Pass convolve;
    if (learning && where_.batch_norm && all.sums.storage != Storage::float32)
      convolve = own.forward->fused_pass(binding.in[0], {.out = all.sums, .sums = &moments});
    if (moments.parts > 0) all.taken = &moments;
    return in_order(
        {convolve ? convolve
                  : own.forward->pass(binding.in[0], nullptr, all.sums, binding.work.scratch),
         binding.work.backend.ops<ConvolutionOps>().normalize(normalization_, learning, all,
                                                              parameters_.values)});
  }

  // With a residual there must be just one activation, and the gradient is needed as well as that
  // of z.
  BatchSums* gradient_sums(const Binding& binding) const override {
    const NormalizedTensors all = tensors(binding);
    const bool adds = all.residual.array != nullptr;
    if (!learns() || all.sums.storage == Storage::float32 ||
        (adds && (normalization_.activation != Activation::linear || !where_.batch_norm)))
      return nullptr;
    State& own = state(binding);
    return &(own.gradient_sums = {&own.partials, 0, all.sums, adds ? all.out : View{}, &own.kept,
                                  adds ? normalization_.last : normalization_.activation,
                                  !where_.batch_norm});
  }

  Pass before_backward(const Binding& binding) const override {
    if (!learns() && binding.in.size() == 1) return {};
    if (!learns())
      return binding.work.backend.ops<CombineOps>().activate_back(normalization_.last, binding.out,
                                                                  binding.out_gradient);
    auto& ops = binding.work.backend.ops<ConvolutionOps>();
    NormalizedTensors all = tensors(binding);
    if (const BatchSums& sums = state(binding).gradient_sums; sums.parts > 0) all.taken = &sums;
    return in_order(
        {ops.normalize_back(normalization_, all, binding.out_gradient, parameters_.gradients),
         where_.frozen ? nullptr
                       : ops.weight_gradient(sized_for(binding.work, convolution_), binding.in[0],
                                             all.sums, parameters_.gradients, where_.weights)});
  }

  Pass backward(const Binding& binding, std::size_t index, const View& to) const override {
    Workspace& work = binding.work;
    if (index == 1)
      return work.backend.ops<CombineOps>().operand_back(
          binding.out_gradient, {.view = to, .step = convolution_.residual_step});
    State& own = state(binding);
    if (own.back) return backward_onto(binding, index, {to});
    return own.input_gradient.value().pass(tensors(binding).sums, to, work.scratch, work.temporary);
  }

  Pass backward_onto(const Binding& binding, std::size_t index,
                     const GradientTarget& target) const override {
    const State& own = state(binding);
    if (index > 0 || !own.back) return {};
    const View from = tensors(binding).sums;
    const Pass fused = own.back->fused_pass(
        from, {.out = target.to, .residual = target.addend, .sums = target.sums});
    return fused ? fused : own.back->pass(from, &target.addend, target.to, binding.work.scratch);
  }

  bool passes_through(const Binding& binding, std::size_t index) const override {
    return index == 1 && binding.in[1].shape == binding.out.shape;
  }

 private:
  struct State {
    explicit State(Backend& backend) : sums(backend), kept(backend), partials(backend) {}

    std::unique_ptr<BoundConvolution> forward, back;
    std::optional<InputGradient> input_gradient;
    Array<float> sums, kept, partials;
    BatchSums gradient_sums;
  };

  State& state(const Binding& binding) const {
    return binding.kept([&] {
      Workspace& work = binding.work;
      const Convolution c = sized_for(work, convolution_);
      const WeightLayout layout = learned_layout(c, where_.weights);
      auto made = std::make_unique<State>(work.backend);
      made->sums.reset(floats_for(c.out.count(), binding.out.storage));
      made->kept.reset(Normalization::kKept * c.out.channels);
      made->forward = bind_reloadable(work.backend, c);
      work.scratch.grow(made->forward->scratch());
      work.reloads.emplace(binding.step, made->forward->reload(parameters_.values, layout));
      if (!passes_back_) return made;
      if (!forces_gemm(work.backend))
        made->back = work.backend.ops<ConvolutionOps>().bind_input_gradient(
            c, work.backend.slab_points() * sizeof(float));
      if (made->back) {
        work.reloads.emplace(binding.step, made->back->reload(parameters_.values, layout));
        return made;
      }
      work.scratch.grow(made->input_gradient.emplace(work.backend, c).scratch());
      work.reloads.emplace(binding.step, made->input_gradient->reload(parameters_.values, layout));
      return made;
    });
  }

  NormalizedTensors tensors(const Binding& binding) const {
    const State& own = state(binding);
    return {dense_view(own.sums, binding.out.shape, binding.out.storage), &own.kept, binding.out,
            binding.in.size() > 1 ? binding.in[1] : View{}};
  }

  bool learns() const { return !where_.frozen || passes_back_; }

  Convolution convolution_;  // with no activation
  Normalization normalization_;
  LayerParameters where_;
  const Parameters& parameters_;
  bool passes_back_;
};

}  // namespace

AnyOp learned_convolution(const Convolution& convolution, const LayerParameters& where,
                          const Parameters& parameters, bool passes_back) {
  return LearnedConvolution(convolution, where, parameters, passes_back);
}

}  // namespace darkfield
