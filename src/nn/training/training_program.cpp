#include "nn/training/training_program.hpp"

#include "base/error.hpp"
#include "nn/convolution/convolution.hpp"

namespace darkfield {
namespace {

bool reads_cell_by_cell(const Operand& operand, const Shape& out) {
  return operand.view.shape.space == out.space &&
         volume(operand.step) * volume(operand.repeat) == 1 && operand.start == Size3{} &&
         !operand.one_channel;
}

std::vector<std::uint32_t> inverse(const std::vector<std::uint32_t>& permutation) {
  std::vector<std::uint32_t> result(permutation.size());
  for (std::uint32_t i = 0; i < permutation.size(); ++i) result[permutation[i]] = i;
  return result;
}

}  // namespace

std::size_t training_floats(const TensorPlan& plan) {
  std::size_t floats = 2 * plan.floats(), largest = 0;
  for (const TensorPlan::Step& step : plan.steps) {
    const Shape& shape = step.output.shape;
    largest = std::max(largest, shape.sample_size());
    // The sums, and a device's table of windows.
    if (std::holds_alternative<node::Convolve>(step.op))
      floats += shape.sample_size() + 4 * shape.cells();
  }
  return floats + 3 * largest;
}

TrainingProgram::TrainingProgram(Backend& backend, const TensorPlan& plan,
                                 std::span<const LayerParameters> layers,
                                 const Parameters& parameters, std::size_t batch,
                                 Precision precision, Profile& profile)
    : backend_(backend),
      plan_(plan),
      parameters_(parameters),
      profile_(profile),
      batch_(batch),
      runner_(backend, plan, batch),
      convolvers_(plan.steps.size()),
      scratch_(backend),
      share_(backend),
      product_(backend) {
  for (std::size_t i = 0; i < plan.blocks.size(); ++i) gradients_.emplace_back(backend);
  scratch_.reset(0);
  for (std::size_t i = 0; i < plan.steps.size(); ++i) {
    const TensorPlan::Step& step = plan.steps[i];
    bool learns = std::ranges::any_of(
        step.inputs, [&](const auto& input) { return gradients_[input.block].size() > 0; });
    if (const auto* own = std::get_if<node::Custom>(&step.op);
        own != nullptr && learns && !own->has_backward)
      fail("layer {} has no backward function, so the layers before it cannot learn", step.label);
    inverses_.emplace_back(backend);
    if (const auto* gather = std::get_if<node::Gather>(&step.op))
      inverses_[i].upload(inverse(gather->sources()));
    if (const auto* convolve = std::get_if<node::Convolve>(&step.op)) {
      bind_convolver(i, layers[convolve->index], precision);
      learns = learns || !layers[convolve->index].frozen;
    }
    if (learns) gradients_[step.output.block].reset(batch * plan.blocks[step.output.block].floats);
  }
}

void TrainingProgram::bind_convolver(std::size_t step, const LayerParameters& where,
                                     Precision precision) {
  Convolution c = std::get<node::Convolve>(plan_.steps[step].op).convolution;
  c.in.batch = c.out.batch = batch_;
  c.precision = precision;
  const Normalization normalization{std::exchange(c.activation, Activation::linear),
                                    where.batch_norm, where.biases};
  convolvers_[step] = std::make_unique<Convolver>(Convolver{
      normalization, where, learned_layout(c, where.weights), bind_reloadable(backend_, c), nullptr,
      std::nullopt, Array<float>(backend_), Array<float>(backend_)});
  Convolver& bound = *convolvers_[step];
  bound.sums.reset(c.out.count());
  bound.kept.reset(Normalization::kKept * c.out.channels);
  if (!where.frozen) bound.weight_gradient = backend_.ops<TrainingOps>().bind_weight_gradient(c);
  std::size_t scratch = bound.forward->scratch();
  if (gradients_[plan_.steps[step].inputs[0].block].size() > 0)
    scratch = std::max(scratch, bound.input_gradient.emplace(backend_, c).scratch());
  scratch_.reset(std::max(scratch, scratch_.size()));
}

void TrainingProgram::reload() {
  for (const std::unique_ptr<Convolver>& bound : convolvers_) {
    if (!bound) continue;
    bound->forward->reload(parameters_.values, bound->layout);
    if (bound->input_gradient) bound->input_gradient->reload(parameters_.values, bound->layout);
  }
}

View TrainingProgram::dense(const Array<float>& array, Shape shape, std::size_t batch) const {
  shape.batch = batch;
  return {&array, 0, shape.channels, shape};
}

View TrainingProgram::gradient(const TensorPlan::Home& home) const {
  View view = runner_.view(home, batch_);
  view.array = &gradients_[home.block];
  return view;
}

// A crop takes its window from anywhere, the same for the whole batch.
Combination TrainingProgram::combination(std::size_t step) const {
  Combination c = runner_.combination(step, batch_);
  if (!std::get<node::Combine>(plan_.steps[step].op).wanders) return c;
  Random random{key_, step};
  for (int a = 0; a < 3; ++a)
    c.a.start[a] =
        random.below(c.a.view.shape.space[a] - plan_.steps[step].output.shape.space[a] + 1);
  return c;
}

std::uint32_t TrainingProgram::dropout_key(std::size_t step) const {
  return static_cast<std::uint32_t>(Random{key_, step}.next());
}

void TrainingProgram::run(std::size_t step, std::size_t batch, bool learning) {
  const TensorPlan::Step& planned = plan_.steps[step];
  const View in = runner_.view(planned.inputs[0], batch), out = runner_.view(planned.output, batch);
  if (const std::unique_ptr<Convolver>& bound = convolvers_[step]) {
    const View sums = dense(bound->sums, out.shape, batch);
    bound->forward->run(in, nullptr, sums, scratch_);
    backend_.ops<TrainingOps>().normalize(
        bound->normalization, learning && (bound->weight_gradient || bound->input_gradient), sums,
        parameters_.values, bound->kept, out);
  } else if (const auto* dropout = std::get_if<node::Dropout>(&planned.op)) {
    backend_.ops<TrainingOps>().dropout(in, learning ? dropout->probability : 0, dropout_key(step),
                                        out);
  } else if (learning && std::holds_alternative<node::Combine>(planned.op)) {
    backend_.ops<TensorOps>().combine(combination(step), out);
  } else {
    runner_.run(step, batch);
  }
}

void TrainingProgram::forward(std::uint64_t key) {
  key_ = key;
  for (std::size_t step = 0; step < plan_.steps.size(); ++step)
    runner_.timed(profile_, step, "", [&] { run(step, batch_, true); });
}

void TrainingProgram::evaluate(std::size_t batch) {
  for (std::size_t step = 0; step < plan_.steps.size(); ++step) run(step, batch, false);
}

void TrainingProgram::backward(std::span<const float> output_gradient) {
  has_gradient_.assign(plan_.blocks.size(), false);
  gradients_[plan_.output_blocks[0]].upload(output_gradient);
  has_gradient_[plan_.output_blocks[0]] = true;
  for (std::size_t step = plan_.steps.size(); step-- > 0;) {
    if (has_gradient_[plan_.steps[step].output.block])
      runner_.timed(profile_, step, ", back", [&] { run_back(step); });
  }
}

void TrainingProgram::contribute(const TensorPlan::Home& input,
                                 const std::function<void(const View&)>& set) {
  if (gradients_[input.block].size() == 0) return;
  const View total = gradient(input);
  const bool is_first = !has_gradient_[input.block];
  has_gradient_[input.block] = true;
  if (is_first && total.pitch != total.shape.channels)
    backend_.ops<OptimizerOps>().clear(*total.array);
  if (is_first) return set(total);
  share_.reset(total.shape.count());
  const View share = dense(share_, total.shape, batch_);
  set(share);
  backend_.ops<TensorOps>().combine({{total}, {share}}, total);
}

void TrainingProgram::run_back(std::size_t step) {
  const TensorPlan::Step& planned = plan_.steps[step];
  if (convolvers_[step]) return convolve_back(step);
  if (std::holds_alternative<node::Combine>(planned.op)) return combine_back(step);
  const View in = runner_.view(planned.inputs[0], batch_),
             out = runner_.view(planned.output, batch_);
  const View from = gradient(planned.output);
  TrainingOps& ops = backend_.ops<TrainingOps>();
  contribute(planned.inputs[0], [&](const View& to) {
    std::visit(
        Overloaded{
            [&](const node::MaxPool& pool) { ops.max_pool_back(in, pool.window, out, from, to); },
            [&](const node::AveragePool&) {
              backend_.ops<TensorOps>().combine(
                  {{from, 1.0F / static_cast<float>(in.shape.cells()), {}}}, to);
            },
            [&](const node::Softmax& s) {
              ops.softmax_back(out, s.groups, s.temperature, from, to);
            },
            [&](const node::Gather&) {
              backend_.ops<TensorOps>().gather(from, inverses_[step], to);
            },
            [&](const node::Dropout& d) {
              ops.dropout(from, d.probability, dropout_key(step), to);
            },
            [&](const node::Custom&) {
              runner_.custom(step).backward(batch_, *in.array, *out.array, *from.array, *to.array);
            },
            [](const auto&) { throw std::logic_error("this step has no backward pass"); },
        },
        planned.op);
  });
}

void TrainingProgram::convolve_back(std::size_t step) {
  Convolver& bound = *convolvers_[step];
  if (!bound.weight_gradient && !bound.input_gradient) return;
  const TensorPlan::Home& input = plan_.steps[step].inputs[0];
  const View from = gradient(plan_.steps[step].output);
  backend_.ops<TrainingOps>().normalize_back(bound.normalization,
                                             dense(bound.sums, from.shape, batch_), bound.kept,
                                             from, parameters_.gradients);
  if (bound.weight_gradient)
    bound.weight_gradient->add(runner_.view(input, batch_), from, parameters_.gradients,
                               bound.where.weights);
  if (bound.input_gradient)
    contribute(input,
               [&](const View& to) { bound.input_gradient->run(from, to, scratch_, product_); });
}

void TrainingProgram::combine_back(std::size_t step) {
  const TensorPlan::Step& planned = plan_.steps[step];
  const View from = gradient(planned.output);
  TensorOps& tensors = backend_.ops<TensorOps>();
  Combination c = combination(step);
  const Activation activation = std::exchange(c.activation, Activation::linear);
  if (activation != Activation::linear || c.multiply) product_.reset(from.shape.count());
  const View product = dense(product_, from.shape, batch_);
  if (activation != Activation::linear) {
    tensors.combine(c, product);
    backend_.ops<TrainingOps>().activate_back(activation, product, from);
  }
  for (std::size_t side = 0; side < planned.inputs.size(); ++side) {
    contribute(planned.inputs[side], [&](const View& to) {
      if (c.multiply) tensors.combine({{from}, side == 0 ? c.b : c.a, true}, product);
      Operand operand = side == 0 ? c.a : c.b;
      operand.view = to;
      const View& source = c.multiply ? product : from;
      if (reads_cell_by_cell(operand, from.shape))
        return tensors.combine({{source, operand.scale}}, to);
      backend_.ops<TrainingOps>().operand_back(source, operand);
    });
  }
}

}  // namespace darkfield
