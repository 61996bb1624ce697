#include "nn/ops/dropout.hpp"

#include "nn/layer.hpp"
#include "nn/reference.hpp"

namespace darkfield {
namespace {

using namespace selftest;
using Type = Option::Type;

Layer make_dropout(const LayerSetup& setup) {
  const Tensor& in = tensor_input(setup);
  return tensor_layer(setup, Dropout(static_cast<float>(setup.options.real("probability"))),
                      {in.node}, in.shape);
}

void check_dropout(const TensorTrial& trial) {
  const Shape shape{3, 7, {1, 5, 3}};
  Values values = random_values(shape.count(), 1);
  const View out = output(trial, shape);
  OpRunner runner(trial.backend());
  runner.forward(Dropout(0.25F), tensor(trial, shape, values), out);
  const std::uint32_t key = Dropout::key({runner.work, runner.state, {}, {}});
  for (std::uint32_t i = 0; i < values.size(); ++i)
    values[i] = dropout_draw(key, i) >= 1U << 30 ? values[i] / 0.75 : 0;
  compare(trial, out, values);
}

}  // namespace

Operator dropout_operator() {
  const DarknetSection section{
      .name = "dropout",
      .summary = "In training, zeroes values at random and scales up the rest.",
      .options = {{.key = "probability",
                   .type = Type::real,
                   .fallback = "0.2",
                   .help = "That a value is dropped.",
                   .min = 0,
                   .max = 0.999,
                   .for_training = true}},
      .ignored = "dropblock dropblock_size_rel dropblock_size_abs"};
  return {{darknet_section(section, make_dropout)},
          in_every_storage({{"dropout", 1e-6, check_dropout}})};
}

}  // namespace darkfield
