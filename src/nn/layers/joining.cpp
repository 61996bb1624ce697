// The sections with several inputs: [route], [shortcut], [scale_channels] and [sam].
#include "nn/layer.hpp"
#include "nn/ops/combine.hpp"

namespace darkfield {
namespace {

using Type = Option::Type;

Layer make_route(const LayerSetup& setup) {
  const std::size_t groups = setup.options.integer("groups"),
                    group = setup.options.integer("group_id");
  if (group >= groups)
    setup.options.place("group_id").fail("group_id must be less than groups={}", groups);
  const Tensor& first = tensor_input(setup);
  Shape shape = first.shape;
  shape.channels = 0;
  std::vector<std::size_t> parts;
  for (std::size_t i = 0; i < setup.inputs.size(); ++i) {
    const Tensor& in = tensor_input(setup, i);
    if (in.shape.space != shape.space) refuse_shapes(setup, first, in, "joins tensors of one size");
    if (in.shape.channels % groups != 0) {
      setup.options.place("groups").fail("groups={} must divide the {} channels of {}", groups,
                                         in.shape.channels, in.origin.name);
    }
    Shape part = in.shape;
    part.channels /= groups;
    shape.channels += part.channels;
    parts.push_back(
        groups == 1
            ? in.node
            : setup.model.add({Slice(group * part.channels), {in.node}, part, setup.label}));
  }
  return parts.size() == 1 ? layer_at_node(setup, parts[0])
                           : tensor_layer(setup, Join(), parts, shape);
}

// `other` as an operand. Where sizes differ by a whole factor, the larger tensor is strided.
Operand sampled(const LayerSetup& setup, const Tensor& in, const Tensor& other) {
  Operand operand{.sparse = true};
  for (int a = 0; a < 3; ++a) {
    operand.step[a] = std::max<std::size_t>(other.shape.space[a] / in.shape.space[a], 1);
    operand.repeat[a] = std::max<std::size_t>(in.shape.space[a] / other.shape.space[a], 1);
  }
  if (operand.step != along_axes(in.shape, operand.step[2]) ||
      operand.repeat != along_axes(in.shape, operand.repeat[2])) {
    refuse_shapes(setup, in, other, "adds tensors of the same proportions");
  }
  return operand;
}

// Adds (alpha - 1) times `in` to itself, over the channels and cells that `other` reaches.
std::size_t scale_shared_part(const LayerSetup& setup, const Tensor& in, const Tensor& other,
                              float alpha) {
  const Size3 repeat = sampled(setup, in, other).repeat;
  Shape shared = in.shape;
  shared.channels = std::min(in.shape.channels, other.shape.channels);
  for (int a = 0; a < 3; ++a) shared.space[a] = std::min(in.shape.space[a], other.shape.space[a]);
  const std::size_t part =
      setup.model.add({Combine({.a = {.step = repeat}}), {in.node}, shared, setup.label});
  const Operand back{.scale = alpha - 1, .repeat = repeat, .sparse = true};
  return setup.model.add({Combine({.b = back}), {in.node, part}, in.shape, setup.label});
}

Layer make_shortcut(const LayerSetup& setup) {
  const Tensor& in = tensor_input(setup);
  const auto alpha = static_cast<float>(setup.options.real("alpha"));
  std::size_t sum =
      alpha == 1 ? in.node : scale_shared_part(setup, in, tensor_input(setup, 1), alpha);
  for (std::size_t i = 1;; ++i) {
    const Tensor& other = tensor_input(setup, i);
    Combination c{.b = sampled(setup, in, other)};
    c.b.scale = static_cast<float>(setup.options.real("beta"));
    if (i + 1 == setup.inputs.size()) {
      c.activation = read_activation(setup.options);
      return tensor_layer(setup, Combine(c), {sum, other.node}, in.shape);
    }
    sum = setup.model.add({Combine(c), {sum, other.node}, in.shape, setup.label});
  }
}

// Multiplies the layer in from= by the previous layer, broadcast as `gate` says.
Layer gated(const LayerSetup& setup, const Operand& gate, bool suits, std::string_view rule) {
  const Tensor &factors = tensor_input(setup), &values = tensor_input(setup, 1);
  if (setup.inputs.size() > 2) setup.options.place("from").fail("from must name one layer");
  if (!suits) refuse_shapes(setup, factors, values, rule);
  const Combination c{.b = gate, .multiply = true, .activation = read_activation(setup.options)};
  return tensor_layer(setup, Combine(c), {values.node, factors.node}, values.shape);
}

Layer make_scale_channels(const LayerSetup& setup) {
  const Shape &factors = tensor_input(setup).shape, &values = tensor_input(setup, 1).shape;
  if (setup.options.flag("scale_wh")) {
    return gated(setup, {.one_channel = true},
                 factors.channels == 1 && factors.space == values.space,
                 "needs one factor for each cell");
  }
  return gated(setup, {.step = {}}, factors.cells() == 1 && factors.channels == values.channels,
               "needs one factor for each channel");
}

Layer make_sam(const LayerSetup& setup) {
  return gated(setup, {}, tensor_input(setup).shape == tensor_input(setup, 1).shape,
               "multiplies tensors of one shape");
}

}  // namespace

Operator joining_layers() {
  const DarknetSection route{
      .name = "route",
      .summary = "Joins the channels of earlier layers.",
      .options = {{"groups", Type::integer, "1", "Cuts each input's channels into this many parts.",
                   1, 1 << 24},
                  {"group_id", Type::integer, "0", "The part to take of each.", 0, 1 << 24}},
      .ignored = "stream wait_stream",
      .joins = Joins::layers};
  const DarknetSection shortcut{
      .name = "shortcut",
      .summary = "Adds an earlier layer to the previous one, over the channels that both have.",
      .options = {{"alpha", Type::real, "1",
                   "Multiplies the previous layer, where something is added to it."},
                  {"beta", Type::real, "1", "Multiplies the earlier layer."},
                  activation_option("linear")},
      .lacking = "weights_type weights_normalization",
      .joins = Joins::previous_and_from};
  const DarknetSection scale_channels{
      .name = "scale_channels",
      .summary = "Multiplies each channel of an earlier layer by a value of the previous one.",
      .options = {{"scale_wh", Type::flag, "0", "1 takes a value for each cell instead."},
                  activation_option("linear")},
      .joins = Joins::previous_and_from};
  const DarknetSection sam{.name = "sam",
                           .summary = "Multiplies an earlier layer by the previous one.",
                           .options = {activation_option("linear")},
                           .joins = Joins::previous_and_from};
  return {{darknet_section(route, make_route), darknet_section(shortcut, make_shortcut),
           darknet_section(scale_channels, make_scale_channels), darknet_section(sam, make_sam)}};
}

}  // namespace darkfield
