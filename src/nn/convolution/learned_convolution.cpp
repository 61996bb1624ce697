#include "nn/convolution/learned_convolution.hpp"

#include <optional>

#include "nn/convolution/convolution.hpp"
#include "nn/convolution/input_gradient.hpp"

namespace darkfield {

struct LearnedConvolution::State {
  explicit State(Backend& backend) : sums(backend), kept(backend) {}

  std::unique_ptr<BoundConvolution> forward;
  std::optional<InputGradient> input_gradient;
  Array<float> sums, kept;
};

LearnedConvolution::LearnedConvolution(const Convolution& convolution, const LayerParameters& where,
                                       const Parameters& parameters, bool passes_back)
    : convolution_(convolution),
      normalization_{convolution.activation, where.batch_norm, where.biases},
      where_(where),
      parameters_(parameters),
      passes_back_(passes_back) {
  convolution_.activation = Activation::linear;
}

LearnedConvolution::State& LearnedConvolution::state(const Binding& binding) const {
  return binding.kept([&] {
    Workspace& work = binding.work;
    const Convolution c = sized_for(work, convolution_);
    const WeightLayout layout = learned_layout(c, where_.weights);
    auto made = std::make_unique<State>(work.backend);
    made->sums.reset(c.out.count());
    made->kept.reset(Normalization::kKept * c.out.channels);
    made->forward = bind_reloadable(work.backend, c);
    work.scratch.grow(made->forward->scratch());
    work.reloads.push_back(made->forward->reload(parameters_.values, layout));
    if (!passes_back_) return made;
    work.scratch.grow(made->input_gradient.emplace(work.backend, c).scratch());
    work.reloads.push_back(made->input_gradient->reload(parameters_.values, layout));
    return made;
  });
}

Pass LearnedConvolution::forward(const Binding& binding) const {
  const State& own = state(binding);
  const View sums = dense_view(own.sums, binding.out.shape);
  return in_order({own.forward->pass(binding.in[0], nullptr, sums, binding.work.scratch),
                   binding.work.backend.ops<ConvolutionOps>().normalize(
                       normalization_, binding.learning && learns(), sums, parameters_.values,
                       own.kept, binding.out)});
}

Pass LearnedConvolution::before_backward(const Binding& binding) const {
  if (!learns()) return {};
  const State& own = state(binding);
  auto& ops = binding.work.backend.ops<ConvolutionOps>();
  const View& from = binding.out_gradient;
  return in_order({ops.normalize_back(normalization_, dense_view(own.sums, from.shape), own.kept,
                                      from, parameters_.gradients),
                   where_.frozen
                       ? nullptr
                       : ops.weight_gradient(sized_for(binding.work, convolution_), binding.in[0],
                                             from, parameters_.gradients, where_.weights)});
}

Pass LearnedConvolution::backward(const Binding& binding, std::size_t /*index*/,
                                  const View& to) const {
  return state(binding).input_gradient.value().pass(binding.out_gradient, to, binding.work.scratch,
                                                    binding.work.temporary);
}

}  // namespace darkfield
