// [convolutional], and [connected], which is a convolution whose window is its whole input.
#include "nn/layer.hpp"

namespace darkfield {
namespace {

using Type = Option::Type;
constexpr double kMost = 1 << 24;

Layer with_weights(const LayerSetup& setup, Convolution c, bool connected) {
  c.activation = read_activation(setup.options);
  ModelWeights& weights = setup.model.weights;
  const std::size_t index =
      weights.add({setup.label, setup.options.place(), c.out.channels, c.filter_size(),
                   setup.options.flag("batch_normalize"), connected});
  const auto load = [&weights, index](FilterValues& values) { weights.load(index, values); };
  return tensor_layer(setup, Convolve(c, load, index), {tensor_input(setup).node}, c.out);
}

Layer make_convolutional(const LayerSetup& setup) {
  const Options& options = setup.options;
  const Shape& in = tensor_input(setup).shape;
  const std::size_t size = options.integer("size"), filters = options.integer("filters"),
                    groups = options.integer("groups");
  if (in.channels % groups != 0 || filters % groups != 0) {
    options.place("groups").fail(
        "groups={} must divide the {} channels of the input and the {} filters", groups,
        in.channels, filters);
  }
  // As in darknet, padding counts in steps of the dilation.
  const std::size_t dilation = size == 1 ? 1 : options.integer("dilation");
  const std::size_t padding =
      dilation * (options.integer("pad") != 0 ? size / 2 : options.integer("padding"));
  const Window window{along_axes(in, size), read_stride(options, in), along_axes(in, dilation),
                      along_axes(in, padding, 0)};
  const Shape out = windowed_shape(setup, window, along_axes(in, 2 * padding, 0), filters);
  return with_weights(setup, {in, out, window, groups}, false);
}

Layer make_connected(const LayerSetup& setup) {
  const Shape& in = tensor_input(setup).shape;
  const Shape out{1, static_cast<std::size_t>(setup.options.integer("output")), {1, 1, 1}, in.axes};
  return with_weights(setup, {in, out, {.size = in.space}}, true);
}

const Option kBatchNormalize{"batch_normalize", Type::flag, "0",
                             "1 puts a batch norm before the activation."};
const Option kLearningRate{.key = "learning_rate",
                           .type = Type::real,
                           .fallback = "1",
                           .help = "In training, multiplies this layer's rate.",
                           .min = 0,
                           .for_training = true,
                           .qualified = true};

}  // namespace

Operator convolution_layers() {
  const DarknetSection convolutional{
      .name = "convolutional",
      .alias = "conv",
      .summary = "A convolution, with bias or batch norm, and an activation.",
      .options = with_stride({
          {"filters", Type::integer, "1", "Channels of the output.", 1, kMost},
          {"size", Type::integer, "1", "Of the window, along each axis.", 1, 1024},
          {"dilation", Type::integer, "1", "The step between taps. It multiplies the padding too.",
           1, 1024},
          {"pad", Type::integer, "0", "Anything but 0 makes the padding half the size.", 0, 1024},
          {"padding", Type::integer, "0", "Zeros on each side.", 0, 1024},
          {"groups", Type::integer, "1",
           "Parts of the channels, each with its share of the filters.", 1, kMost},
          kBatchNormalize,
          activation_option("logistic"),
          kLearningRate,
      }),
      .ignored = "assisted_excitation dot grad_centr reverse stream wait_stream",
      .lacking =
          "xnor binary bin_output share_index flipped antialiasing cbn sway rotate stretch "
          "stretch_sway coordconv"};
  const DarknetSection connected{
      .name = "connected",
      .alias = "conn",
      .summary = "A fully connected layer.",
      .options = {{"output", Type::integer, "1", "Values of the output.", 1, kMost},
                  kBatchNormalize,
                  activation_option("logistic"),
                  kLearningRate}};
  return {{darknet_section(convolutional, make_convolutional),
           darknet_section(connected, make_connected)}};
}

}  // namespace darkfield
