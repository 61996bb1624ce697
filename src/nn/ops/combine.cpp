#include "nn/ops/combine.hpp"

#include <utility>

#include "nn/layer.hpp"
#include "nn/reference.hpp"

namespace darkfield {
namespace {

using namespace selftest;

Combination with_views(Combination c, const Binding& binding) {
  c.a.view = binding.in[0];
  if (binding.in.size() > 1) c.b.view = binding.in[1];
  return c;
}

View temporary_like(const Binding& binding) {
  return scratch_view(binding.work.temporary, binding.out.shape, binding.out.storage);
}

double operand_at(const Operand& operand, const Values& values, std::size_t sample,
                  const Size3& output, std::size_t channel) {
  const Shape& shape = operand.view.shape;
  if (operand.one_channel) channel = 0;
  if (values.empty() || channel >= shape.channels) return 0;
  Size3 at;
  for (int a = 0; a < 3; ++a) {
    at[a] = output[a] * operand.step[a] / operand.repeat[a] + operand.start[a];
    if (at[a] >= shape.space[a] || (operand.sparse && output[a] % operand.repeat[a] != 0)) return 0;
  }
  const std::size_t cell = sample * shape.cells() + flatten(at, shape.space);
  return operand.scale * values[cell * shape.channels + channel];
}

void check_combine(const TensorTrial& trial) {
  for (std::size_t i = 0; i < kActivations.size(); ++i) {
    const Shape large{2, trial.widths().at(i % 2), {2, 3, 5}, 3},
        small{2, large.channels, {1, 2, 5}, 3};
    const Values a = random_values(large.count(), 1), b = random_values(small.count(), 2);
    const Combination c{.a = {.view = tensor(trial, large, a), .scale = 7},
                        .b = {.view = tensor(trial, small, b), .repeat = {2, 2, 1}},
                        .multiply = i % 3 == 0,
                        .shift = 0.25F,
                        .activation = kActivations.at(i)};
    const View out = output(trial, large);
    combine(trial.backend(), c, out)();
    compare(trial, out, reference_combination(c, a, b, large));
  }
}

void check_combine_back(const TensorTrial& trial) {
  CombineOps& ops = trial.backend().ops<CombineOps>();
  for (std::size_t i = 0; i < kActivations.size(); ++i) {
    const Shape small{2, trial.widths().at(i % 2), {1, 2, 3}}, large{2, small.channels, {1, 3, 5}};
    const Values in = random_values(small.count(), 1), upstream = random_values(large.count(), 2);
    const Operand stretched{.view = output(trial, small), .scale = 7, .repeat = {1, 2, 2}};
    const Combination c{.a = stretched, .activation = kActivations.at(i)};
    const View gradient = tensor(trial, large, upstream);
    ops.activate_back(c.activation,
                      tensor(trial, large, reference_combination({stretched}, in, {}, large)),
                      gradient)();
    ops.operand_back(gradient, stretched)();
    const auto forward = [&](const Values& x) { return reference_combination(c, x, {}, large); };
    compare(trial, stretched.view, reference_gradient(forward, in, upstream));
  }
}

}  // namespace

Pass Combine::forward(const Binding& binding) const {
  return combine(binding.work.backend, with_views(combination, binding), binding.out);
}

// The activation's input was not kept, so it is computed again.
Pass Combine::before_backward(const Binding& binding) const {
  if (combination.activation == Activation::linear) return {};
  auto& ops = binding.work.backend.ops<CombineOps>();
  Combination linear = with_views(combination, binding);
  linear.activation = Activation::linear;
  const View sums = temporary_like(binding);
  return in_order({ops.combine(linear, sums),
                   ops.activate_back(combination.activation, sums, binding.out_gradient)});
}

Pass Combine::backward(const Binding& binding, std::size_t index, const View& to) const {
  auto& ops = binding.work.backend.ops<CombineOps>();
  const Combination c = with_views(combination, binding);
  const View source = c.multiply ? temporary_like(binding) : binding.out_gradient;
  const Combination product{
      .a = {binding.out_gradient}, .b = index == 0 ? c.b : c.a, .multiply = true};
  Operand operand = index == 0 ? c.a : c.b;
  operand.view = to;
  const bool is_copy = to.shape.space == source.shape.space && is_identity_map(operand);
  return in_order({c.multiply ? ops.combine(product, source) : nullptr,
                   is_copy ? ops.combine({.a = {source, operand.scale}}, to)
                           : ops.operand_back(source, operand)});
}

Operator combine_operator() {
  return {{},
          in_every_storage(
              {{"combine", 1e-5, check_combine}, {"combine-back", 2e-5, check_combine_back}})};
}

Values selftest::reference_combination(const Combination& c, const Values& a, const Values& b,
                                       const Shape& out) {
  Values values(out.count());
  for (std::size_t i = 0; i < values.size(); ++i) {
    const auto [sample, cell, channel] = unflatten(i, {out.batch, out.cells(), out.channels});
    const double x = operand_at(c.a, a, sample, unflatten(cell, out.space), channel);
    const double y = operand_at(c.b, b, sample, unflatten(cell, out.space), channel);
    values[i] = reference_activation(c.activation, (c.multiply ? x * y : x + y) + c.shift);
  }
  return values;
}

}  // namespace darkfield
