#include "nn/training/training_program.hpp"

#include <utility>

#include "base/error.hpp"
#include "nn/convolution/convolution.hpp"
#include "nn/ops/combine.hpp"

namespace darkfield {
namespace {

// Also notes for each block the first step that writes learned values to it.
TensorPlan with_learned_convolutions(TensorPlan plan, std::span<const LayerParameters> layers,
                                     const Parameters& parameters,
                                     std::vector<std::size_t>& first_learned) {
  for (std::size_t index = 0; index < plan.steps.size(); ++index) {
    TensorPlan::Step& step = plan.steps[index];
    bool needed = std::ranges::any_of(
        step.inputs, [&](const auto& input) { return first_learned[input.block] < index; });
    if (const auto* convolve = step.op.as<Convolve>()) {
      const LayerParameters& where = layers[convolve->index];
      step.op = learned_convolution(convolve->convolution, where, parameters,
                                    first_learned[step.inputs[0].block] < index);
      needed = needed || !where.frozen;
    }
    std::size_t& first = first_learned[step.output.block];
    if (needed) first = std::min(first, index);
  }
  return plan;
}

}  // namespace

std::size_t training_floats(const TensorPlan& plan) {
  std::size_t floats = 2 * plan.floats(), largest = 0;
  for (const TensorPlan::Step& step : plan.steps) {
    const Shape& shape = step.output.shape;
    largest = std::max(largest, shape.sample_size());
    // The pre-activation sums.
    if (step.op.as<Convolve>() != nullptr) floats += shape.sample_size();
  }
  return floats + 3 * largest;
}

TrainingProgram::TrainingProgram(Backend& backend, const TensorPlan& plan,
                                 std::span<const LayerParameters> layers,
                                 const Parameters& parameters, std::size_t batch,
                                 Precision precision, Profile& profile)
    : profile_(profile),
      first_learned_(plan.blocks.size(), SIZE_MAX),
      plan_(with_learned_convolutions(plan, layers, parameters, first_learned_)),
      program_(backend, plan_, {batch, precision, 0}, Observer()),
      sent_(backend),
      share_(backend),
      backward_(plan.steps.size()) {
  for (std::size_t block = 0; block < plan.blocks.size(); ++block) {
    gradients_.emplace_back(backend);
    if (first_learned_[block] != SIZE_MAX)
      gradients_[block].reset(batch * plan.blocks[block].floats);
  }
  for (std::size_t step = 0; step < plan_.steps.size(); ++step)
    forward_.push_back(plan_.steps[step].op->forward(program_.binding(step, batch, true)));
  bind_backward();
}

View TrainingProgram::gradient(const TensorPlan::Home& home) const {
  View view = program_.view(home, program_.batch());
  view.array = &gradients_[home.block];
  return view;
}

// The first reader of a block sets its gradient, and each later one adds its share. A share that is
// another tensor's gradient as it stands is not copied, but added by the next reader.
void TrainingProgram::bind_backward() {
  std::vector<Gathered> gathered(plan_.blocks.size());
  gathered[plan_.output_blocks[0]].is_set = true;
  for (std::size_t step = plan_.steps.size(); step-- > 0;) {
    const TensorPlan::Step& planned = plan_.steps[step];
    Gathered& own = gathered[planned.output.block];
    if (!own.is_set) continue;
    Binding binding = program_.binding(step, program_.batch(), true);
    binding.out_gradient = gradient(planned.output);
    std::vector<Pass> passes{settle(own, planned.output.block),
                             planned.op->before_backward(binding)};
    for (std::size_t index = 0; index < planned.inputs.size(); ++index) {
      const std::size_t block = planned.inputs[index].block;
      if (first_learned_[block] < step)
        passes.push_back(add_share(binding, index, gathered[block]));
    }
    backward_[step] = in_order(passes);
  }
}

Pass TrainingProgram::settle(Gathered& gathered, std::size_t block) {
  if (!gathered.elsewhere) return {};
  const View from = *std::exchange(gathered.elsewhere, std::nullopt);
  return combine(program_.workspace().backend, {.a = {from}}, gradient({block, 0, from.shape}));
}

// Null unless one step makes the whole block, and this is the last to add to its gradient.
BatchSums* TrainingProgram::sums_completed_by(std::size_t step, std::size_t index) {
  const TensorPlan::Home& home = plan_.steps[step].inputs[index];
  const auto is_in_block = [&](const TensorPlan::Home& other) { return other.block == home.block; };
  const bool is_alone = home.shape.channels == plan_.blocks[home.block].channels &&
                        std::ranges::count_if(plan_.steps[step].inputs, is_in_block) == 1;
  while (is_alone && step-- > 0) {
    const TensorPlan::Step& earlier = plan_.steps[step];
    if (std::ranges::any_of(earlier.inputs, is_in_block)) break;
    if (is_in_block(earlier.output))
      return earlier.output.shape == home.shape
                 ? earlier.op->gradient_sums(program_.binding(step, program_.batch(), true))
                 : nullptr;
  }
  return nullptr;
}

Pass TrainingProgram::add_share(const Binding& binding, std::size_t index, Gathered& gathered) {
  Backend& backend = program_.workspace().backend;
  const TensorPlan::Step& step = plan_.steps[binding.step];
  const View total = gradient(step.inputs[index]);
  const bool is_whole = total.pitch == total.shape.channels,
             is_first = !std::exchange(gathered.is_set, true);
  const auto share = [&](const View& to) {
    Pass pass = step.op->backward(binding, index, to);
    if (!pass)
      fail("layer {} has no backward function, so the layers before it cannot learn", step.label);
    return pass;
  };
  const bool is_there = step.op->passes_through(binding, index);
  if (is_first && is_whole && is_there) {
    gathered.elsewhere = binding.out_gradient;
    return {};
  }
  const Pass clear = [&ops = backend.ops<OptimizerOps>(), total] { ops.clear(*total.array); };
  const Pass before = is_whole   ? nullptr
                      : is_first ? clear
                                 : settle(gathered, step.inputs[index].block);
  const View addend =
      is_first ? View{} : std::exchange(gathered.elsewhere, std::nullopt).value_or(total);
  if (const Pass all = step.op->backward_onto(
          binding, index, {total, addend, sums_completed_by(binding.step, index)}))
    return in_order({before, all});
  if (is_first) return in_order({before, share(total)});
  const View own =
      is_there ? binding.out_gradient : scratch_view(share_, total.shape, total.storage);
  return in_order({before, is_there ? nullptr : share(own),
                   combine(backend, {.a = {addend}, .b = {own}}, total)});
}

void TrainingProgram::repack(std::size_t step) {
  const auto [first, end] = program_.workspace().reloads.equal_range(step);
  for (auto reload = first; is_stale_ && reload != end; ++reload) reload->second();
}

Buffer& TrainingProgram::next_input() {
  sent_.reset(program_.batch() * plan_.blocks[0].floats);
  return sent_.buffer();
}

// Repacking goes layer by layer, so that a device is kept busy while those many launches are made.
void TrainingProgram::forward(std::uint64_t key) {
  program_.workspace().key = key;
  for (std::size_t step = 0; step < forward_.size(); ++step) {
    repack(step);
    program_.run_step(forward_[step], step, profile_);
  }
  is_stale_ = false;
}

void TrainingProgram::evaluate(std::size_t batch) {
  for (std::size_t step = 0; step < forward_.size(); ++step) repack(step);
  is_stale_ = false;
  Profile unused;
  program_.run(batch, unused);
}

void TrainingProgram::backward(std::span<const float> output_gradient) {
  gradients_[plan_.output_blocks[0]].upload(output_gradient);
  for (std::size_t step = backward_.size(); step-- > 0;)
    program_.run_step(backward_[step], step, profile_, ", back");
}

}  // namespace darkfield
