// The sections that move values about: [upsample], [reorg] and [crop].
#include "nn/layer.hpp"

namespace darkfield {
namespace {

using Type = Option::Type;

Layer make_upsample(const LayerSetup& setup) {
  const Tensor& in = tensor_input(setup);
  const Operand source{.view = {},
                       .scale = static_cast<float>(setup.options.real("scale")),
                       .repeat = along_axes(in.shape, setup.options.integer("stride"))};
  Shape out = in.shape;
  for (int a = 0; a < 3; ++a) out.space[a] *= source.repeat[a];
  return tensor_layer(setup, node::Combine{{source}}, {in.node}, out);
}

// Darknet's reorg is not space-to-depth. On values in the users' order it is
// reshape(c / s², h, s, w, s).transpose(2, 4, 0, 1, 3).
std::vector<std::uint32_t> reorg_sources(const Shape& in, const Shape& out, std::size_t s) {
  const std::size_t planes = in.channels / (s * s), height = in.space[1], width = in.space[2];
  std::vector<std::uint32_t> sources(out.sample_size());
  for (std::size_t i = 0; i < sources.size(); ++i) {
    const std::size_t to = i % out.channels * out.cells() + i / out.channels;
    const auto [plane, y, x] = unflatten(to, {in.channels, height, width});
    const std::size_t phase = plane / planes;
    const std::size_t from =
        (((plane % planes * height + y) * s + phase / s) * width + x) * s + phase % s;
    sources[i] = static_cast<std::uint32_t>(from % in.cells() * in.channels + from / in.cells());
  }
  return sources;
}

Layer make_reorg(const LayerSetup& setup) {
  const Tensor& input = tensor_input(setup);
  const Shape in = input.shape;
  const std::size_t s = setup.options.integer("stride");
  if (in.axes != 2 || in.channels % (s * s) != 0 || in.space[1] % s != 0 || in.space[2] % s != 0) {
    setup.options.place().fail(
        "[reorg] needs an image whose sides divide by {} and whose channels by {}, but {} gives {}",
        s, s * s, input.origin.name, readable_shape(in));
  }
  const Shape out{1, in.channels * s * s, {1, in.space[1] / s, in.space[2] / s}};
  return tensor_layer(setup, node::Gather{[=] { return reorg_sources(in, out, s); }}, {input.node},
                      out);
}

Layer make_crop(const LayerSetup& setup) {
  const Tensor& in = tensor_input(setup);
  const bool adjust = !setup.options.flag("noadjust");
  Combination c{.a = {.view = {}, .scale = adjust ? 2.0F : 1.0F}, .shift = adjust ? -1.0F : 0.0F};
  Shape out = in.shape;
  for (const auto& [axis, key] : {std::pair{1, "crop_height"}, {2, "crop_width"}}) {
    out.space[axis] = setup.options.integer(key);
    if (out.space[axis] > in.shape.space[axis]) {
      setup.options.place(key).fail("{} is larger than the {} that {} gives", key,
                                    readable_shape(in.shape), in.origin.name);
    }
    c.a.start[axis] = (in.shape.space[axis] - out.space[axis]) / 2;
  }
  return tensor_layer(setup, node::Combine{c, true}, {in.node}, out);
}

}  // namespace

LayerType upsample_layer() {
  return darknet_section({"upsample",
                          "",
                          "Repeats each cell along each axis.",
                          {{"stride", Type::integer, "2", "How many times.", 1, 1024},
                           {"scale", Type::real, "1", "Multiplies the values."}}},
                         make_upsample);
}

LayerType reorg_layer() {
  return darknet_section(
      {"reorg",
       "",
       "Trades size for channels, in the order of YOLOv2.",
       {{"stride", Type::integer, "1", "Divides the width and the height.", 1, 1024}},
       "",
       "reverse flatten extra"},
      make_reorg);
}

LayerType crop_layer() {
  return darknet_section(
      {"crop",
       "",
       "Takes the middle of the input, or in training any part, and maps x to 2x - 1.",
       {
           {"crop_height", Type::integer, "1", "Of the output.", 1, 1 << 20},
           {"crop_width", Type::integer, "1", "Of the output.", 1, 1 << 20},
           {"noadjust", Type::flag, "0", "1 leaves the values as they are."},
           {.key = "flip",
            .type = Type::flag,
            .fallback = "0",
            .help = "1 mirrors half of the images in training, if this is the first layer.",
            .for_training = true,
            .qualified = true},
       },
       "angle saturation exposure shift"},
      make_crop);
}

}  // namespace darkfield
