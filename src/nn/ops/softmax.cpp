// The sections at a classifier's end: [softmax], [dropout] and [cost].
#include "nn/layer.hpp"

namespace darkfield {
namespace {

using Type = Option::Type;

Layer make_softmax(const LayerSetup& setup) {
  const Tensor& in = tensor_input(setup);
  const std::size_t groups = setup.options.integer("groups");
  if (in.shape.sample_size() % groups != 0) {
    setup.options.place("groups").fail("groups={} must divide the {} values of {}", groups,
                                       in.shape.sample_size(), in.origin.name);
  }
  return tensor_layer(setup,
                      node::Softmax{groups, static_cast<float>(setup.options.real("temperature"))},
                      {in.node}, in.shape);
}

Layer make_dropout(const LayerSetup& setup) {
  const Tensor& in = tensor_input(setup);
  return tensor_layer(setup, node::Dropout{static_cast<float>(setup.options.real("probability"))},
                      {in.node}, in.shape);
}

Layer make_cost(const LayerSetup& setup) {
  return layer_at_node(setup, tensor_input(setup).node);
}

}  // namespace

LayerType softmax_layer() {
  return darknet_section(
      {"softmax",
       "soft",
       "Turns values into probabilities.",
       {
           {"groups", Type::integer, "1", "Equal runs of the values, each of which sums to 1.", 1,
            1 << 30},
           {"temperature", Type::real, "1", "Divides the values first.", 1e-6},
           {.key = "noloss",
            .type = Type::flag,
            .fallback = "0",
            .help = "1 leaves the loss to the [cost] that follows, in place of cross-entropy.",
            .for_training = true},
       },
       "",
       "tree spatial"},
      make_softmax);
}

LayerType dropout_layer() {
  return darknet_section({"dropout",
                          "",
                          "In training, zeroes values at random and scales up the rest.",
                          {{.key = "probability",
                            .type = Type::real,
                            .fallback = "0.2",
                            .help = "That a value is dropped.",
                            .min = 0,
                            .max = 0.999,
                            .for_training = true}},
                          "dropblock dropblock_size_rel dropblock_size_abs"},
                         make_dropout);
}

LayerType cost_layer() {
  return darknet_section(
      {"cost",
       "",
       "The loss that training lowers. It passes its input on.",
       {{.key = "type",
         .type = Type::choice,
         .fallback = "sse",
         .help = "Of each difference d from the target: sse is d²/2; smooth is that within 1, and "
                 "abs(d) - 1/2 beyond; l1 is abs(d). The others can run, but not train.",
         .choices = {"sse", "smooth", "l1", "masked", "seg", "wgan"},
         .for_training = true},
        {.key = "scale",
         .type = Type::real,
         .fallback = "1",
         .help = "Multiplies the loss.",
         .min = 0,
         .for_training = true}},
       "ratio noobj thresh"},
      make_cost);
}

}  // namespace darkfield
