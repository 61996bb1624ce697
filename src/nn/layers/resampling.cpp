// The sections that move values about: [upsample] and [crop].
#include "nn/layer.hpp"
#include "nn/ops/combine.hpp"

namespace darkfield {
namespace {

using Type = Option::Type;

Layer make_upsample(const LayerSetup& setup) {
  const Tensor& in = tensor_input(setup);
  const Operand source{.scale = static_cast<float>(setup.options.real("scale")),
                       .repeat = along_axes(in.shape, setup.options.integer("stride"))};
  Shape out = in.shape;
  for (int a = 0; a < 3; ++a) out.space[a] *= source.repeat[a];
  return tensor_layer(setup, Combine({.a = source}), {in.node}, out);
}

// In training the window's position is random, one for the whole batch.
struct Crop final : Op {
  explicit Crop(const Combination& of) : centred(of) {}

  Combine placed(const Binding& binding) const {
    if (!binding.learning) return Combine(centred);
    Combination c = centred;
    c.a.moving_start = [binding] {
      Random random{binding.work.key, binding.step};
      Size3 start;
      for (int a = 0; a < 3; ++a)
        start[a] = random.below(binding.in[0].shape.space[a] - binding.out.shape.space[a] + 1);
      return start;
    };
    return Combine(c);
  }
  Pass forward(const Binding& binding) const override { return placed(binding).forward(binding); }
  Pass backward(const Binding& binding, std::size_t index, const View& to) const override {
    return placed(binding).backward(binding, index, to);
  }

  Combination centred;
};

Layer make_crop(const LayerSetup& setup) {
  const Tensor& in = tensor_input(setup);
  const bool adjust = !setup.options.flag("noadjust");
  Combination c{.a = {.scale = adjust ? 2.0F : 1.0F}, .shift = adjust ? -1.0F : 0.0F};
  Shape out = in.shape;
  for (const auto& [axis, key] : {std::pair{1, "crop_height"}, {2, "crop_width"}}) {
    out.space[axis] = setup.options.integer(key);
    if (out.space[axis] > in.shape.space[axis]) {
      setup.options.place(key).fail("{} is larger than the {} that {} gives", key,
                                    readable_shape(in.shape), in.origin.name);
    }
    c.a.start[axis] = (in.shape.space[axis] - out.space[axis]) / 2;
  }
  return tensor_layer(setup, Crop(c), {in.node}, out);
}

}  // namespace

Operator resampling_layers() {
  const DarknetSection upsample{
      .name = "upsample",
      .summary = "Repeats each cell along each axis.",
      .options = {{"stride", Type::integer, "2", "How many times.", 1, 1024},
                  {"scale", Type::real, "1", "Multiplies the values."}}};
  const DarknetSection crop{
      .name = "crop",
      .summary = "Takes the middle of the input, or in training any part, and maps x to 2x - 1.",
      .options = {{"crop_height", Type::integer, "1", "Of the output.", 1, 1 << 20},
                  {"crop_width", Type::integer, "1", "Of the output.", 1, 1 << 20},
                  {"noadjust", Type::flag, "0", "1 leaves the values as they are."},
                  {.key = "flip",
                   .type = Type::flag,
                   .fallback = "0",
                   .help = "1 mirrors half of the images in training, if this is the first layer.",
                   .for_training = true,
                   .qualified = true}},
      .ignored = "angle saturation exposure shift"};
  return {{darknet_section(upsample, make_upsample), darknet_section(crop, make_crop)}};
}

}  // namespace darkfield
