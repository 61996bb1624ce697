#include "nn/ops/softmax.hpp"

#include <cmath>

#include "nn/layer.hpp"
#include "nn/reference.hpp"

namespace darkfield {
namespace {

using namespace selftest;
using Type = Option::Type;

Layer make_softmax(const LayerSetup& setup) {
  const Tensor& in = tensor_input(setup);
  const std::size_t groups = setup.options.integer("groups");
  if (in.shape.sample_size() % groups != 0) {
    setup.options.place("groups").fail("groups={} must divide the {} values of {}", groups,
                                       in.shape.sample_size(), in.origin.name);
  }
  return tensor_layer(setup, Softmax(groups, static_cast<float>(setup.options.real("temperature"))),
                      {in.node}, in.shape);
}

Layer make_cost(const LayerSetup& setup) {
  return layer_at_node(setup, tensor_input(setup).node);
}

void check_softmax(const TensorTrial& trial) {
  const Shape shape{2, 6, {1, 7, 11}};
  const Values in = random_values(shape.count(), 1);
  const View out = output(trial, shape);
  OpRunner(trial.backend()).forward(Softmax(3, 0.5F), tensor(trial, shape, in), out);
  compare(trial, out, reference_softmax(shape, in, 3, 0.5));
}

void check_softmax_back(const TensorTrial& trial) {
  const Shape shape{2, 6, {1, 3, 5}};
  const auto forward = [&](const Values& x) { return reference_softmax(shape, x, 3, 0.5); };
  const Values in = random_values(shape.count(), 1), upstream = random_values(shape.count(), 2);
  const View gradient = output(trial, shape);
  OpRunner(trial.backend())
      .backward(Softmax(3, 0.5F), {}, tensor(trial, shape, forward(in)),
                tensor(trial, shape, upstream), gradient);
  compare(trial, gradient, reference_gradient(forward, in, upstream));
}

}  // namespace

Operator softmax_operator() {
  const DarknetSection softmax{
      .name = "softmax",
      .alias = "soft",
      .summary = "Turns values into probabilities.",
      .options = {{"groups", Type::integer, "1",
                   "Equal runs of the values, each of which sums to 1.", 1, 1 << 30},
                  {"temperature", Type::real, "1", "Divides the values first.", 1e-6},
                  {.key = "noloss",
                   .type = Type::flag,
                   .fallback = "0",
                   .help =
                       "1 leaves the loss to the [cost] that follows, in place of cross-entropy.",
                   .for_training = true}},
      .lacking = "tree spatial"};
  const DarknetSection cost{
      .name = "cost",
      .summary = "The loss that training lowers. It passes its input on.",
      .options =
          {{.key = "type",
            .type = Type::choice,
            .fallback = "sse",
            .help =
                "Of each difference d from the target: sse is d²/2; smooth is that within 1, and "
                "abs(d) - 1/2 beyond; l1 is abs(d). The others can run, but not train.",
            .choices = {"sse", "smooth", "l1", "masked", "seg", "wgan"},
            .for_training = true},
           {.key = "scale",
            .type = Type::real,
            .fallback = "1",
            .help = "Multiplies the loss.",
            .min = 0,
            .for_training = true}},
      .ignored = "ratio noobj thresh"};
  return {{darknet_section(softmax, make_softmax), darknet_section(cost, make_cost)},
          in_every_storage(
              {{"softmax", 1e-5, check_softmax}, {"softmax-back", 1e-5, check_softmax_back}})};
}

Values selftest::reference_softmax(const Shape& shape, const Values& in, std::size_t groups,
                                   double temperature) {
  Values out(in.size()), totals(shape.batch * groups);
  const auto total_for = [&](std::size_t i) -> double& {
    const auto [sample, cell, c] = unflatten(i, {shape.batch, shape.cells(), shape.channels});
    return totals[sample * groups + (c * shape.cells() + cell) / (shape.sample_size() / groups)];
  };
  for (std::size_t i = 0; i < in.size(); ++i)
    total_for(i) += out[i] = std::exp(in[i] / temperature);
  for (std::size_t i = 0; i < in.size(); ++i) out[i] /= total_for(i);
  return out;
}

}  // namespace darkfield
