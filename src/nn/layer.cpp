#include "nn/layer.hpp"

namespace darkfield {
namespace {

std::string describe(const Tensor& tensor) {
  return fmt::format("{} ({}) gives {}", tensor.origin.name, tensor.origin.place.text(),
                     readable_shape(tensor.shape));
}

}  // namespace

const Tensor& tensor_input(const LayerSetup& setup, std::size_t index) {
  const Tensor& tensor = setup.inputs.at(index)->tensor.value();
  const Place& place = setup.options.place();
  if (tensor.is_head) {
    place.fail(
        "{} ({}) is a detection head, whose output no layer can read; [route] to the layer before "
        "it",
        tensor.origin.name, tensor.origin.place.text());
  }
  return tensor;
}

Layer tensor_layer(const LayerSetup& setup, AnyOp op, std::vector<std::size_t> inputs,
                   const Shape& shape) {
  const std::size_t node = setup.model.add({std::move(op), std::move(inputs), shape, setup.label});
  const AnyOp& added = setup.model.graph()[node].op;
  Layer layer = layer_at_node(setup, node);
  layer.footprint.bytes = static_cast<double>(added->weight_bytes());
  layer.footprint.flops = added->flops(shape);
  return layer;
}

Layer layer_at_node(const LayerSetup& setup, std::size_t node, bool is_head) {
  const Shape& shape = setup.model.graph()[node].shape;
  Tensor tensor{shape, node, is_head, {"layer " + setup.label, setup.options.place()}};
  if (setup.options.given("filters")) tensor.origin.channels_place = setup.options.place("filters");
  setup.model.count_output(shape);
  return {{readable_shape(shape)}, std::move(tensor)};
}

void refuse_shapes(const LayerSetup& setup, const Tensor& a, const Tensor& b,
                   std::string_view rule) {
  const Size3& sides = setup.model.input().shape.space;
  const bool odd_input =
      a.shape.space != b.shape.space && a.shape.axes == 2 && (sides[1] | sides[2]) % 32 != 0;
  setup.options.place().fail(
      "layer {} {}, but {} and {}{}", setup.label, rule, describe(a), describe(b),
      odd_input ? "; most networks need a width and height that divide by 32" : "");
}

// In the order of the enumeration, and then the aliases.
Option activation_option(std::string_view fallback) {
  return {.key = "activation",
          .type = Option::Type::choice,
          .fallback = fallback,
          .help = "Applied to the output.",
          .choices = {"linear", "leaky", "relu", "relu6", "logistic", "tanh", "mish", "swish",
                      "ramp", "silu", "sigmoid"},
          .lacking_choices =
              "elu selu gelu relie plse hardtan lhtan loggy stair revleaky hard_mish "
              "normalize_channels normalize_channels_softmax normalize_channels_softmax_maxval"};
}

Activation read_activation(const Options& options) {
  constexpr std::size_t kOwnNames = 9;
  constexpr std::array kAliases{Activation::swish, Activation::logistic};
  const std::size_t choice = options.choice("activation");
  return choice < kOwnNames ? static_cast<Activation>(choice) : kAliases.at(choice - kOwnNames);
}

Size3 along_axes(const Shape& shape, std::size_t value, std::size_t otherwise) {
  Size3 sizes;
  for (int a = 0; a < 3; ++a) sizes[a] = a >= 3 - shape.axes ? value : otherwise;
  return sizes;
}

OptionTable with_stride(OptionTable table) {
  constexpr auto kInteger = Option::Type::integer;
  table.insert(table.end(), {{"stride", kInteger, "1", "Along each axis.", 1, 1024},
                             {"stride_x", kInteger, "", "Along the width alone.", 1, 1024},
                             {"stride_y", kInteger, "", "Along the height alone.", 1, 1024}});
  return table;
}

Size3 read_stride(const Options& options, const Shape& shape) {
  Size3 stride = along_axes(shape, options.integer("stride"));
  if (options.given("stride_y")) stride[1] = options.integer("stride_y");
  if (options.given("stride_x")) stride[2] = options.integer("stride_x");
  return stride;
}

Shape windowed_shape(const LayerSetup& setup, const Window& window, const Size3& padding,
                     std::size_t channels) {
  const Tensor& input = tensor_input(setup);
  Shape out = input.shape;
  out.channels = channels;
  for (int a = 0; a < 3; ++a) {
    const std::size_t reach = window.reach(a) + 1, padded = out.space[a] + padding[a];
    if (reach > padded) {
      setup.options.place().fail("the window of layer {} is {} wide, but {}", setup.label, reach,
                                 describe(input));
    }
    out.space[a] = (padded - reach) / window.stride[a] + 1;
  }
  return out;
}

LayerType own_section(std::string_view name, std::string_view summary, OptionTable options,
                      std::function<Layer(const LayerSetup&)> make) {
  return {
      {name, summary, {Tensor::kName}, Tensor::kName, "", std::move(options), "", Joins::previous},
      std::move(make)};
}

LayerType darknet_section(DarknetSection section, Layer (*make)(const LayerSetup&)) {
  const std::string ignored = std::string(section.ignored) +
                              " onlyforward dont_update burnin_update train_only_bn "
                              "dontsave learning_rate smooth clip truth";
  section.options.push_back({.key = "stopbackward",
                             .type = Option::Type::integer,
                             .fallback = "0",
                             .help = "1 freezes this layer and those before it in training.",
                             .min = 0,
                             .for_training = true});
  LayerType type = own_section(
      section.name, section.summary,
      with_keys_of_darknet(std::move(section.options), ignored,
                           std::string(section.lacking) + " dontload dontloadscales numload"),
      make);
  type.alias = section.alias;
  type.joins = section.joins;
  type.has_stray_keys = true;
  return type;
}

}  // namespace darkfield
