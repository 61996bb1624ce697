// [maxpool], [avgpool] and [sumpool].
#include "nn/layer.hpp"

namespace darkfield {
namespace {

using Type = Option::Type;

Layer make_maxpool(const LayerSetup& setup) {
  const Options& options = setup.options;
  const Tensor& in = tensor_input(setup);
  if (options.flag("maxpool_zero_nonmax"))
    options.place("maxpool_zero_nonmax")
        .fail("maxpool_zero_nonmax is a feature of darknet that Darkfield lacks");
  const std::size_t size = options.integer(options.given("size") ? "size" : "stride");
  const std::size_t padding = options.given("padding") ? options.integer("padding") : size - 1;
  const Window window{.size = along_axes(in.shape, size),
                      .stride = read_stride(options, in.shape),
                      .before = along_axes(in.shape, padding / 2, 0)};
  return tensor_layer(
      setup, node::MaxPool{window}, {in.node},
      windowed_shape(setup, window, along_axes(in.shape, padding, 0), in.shape.channels));
}

Layer make_avgpool(const LayerSetup& setup) {
  const Tensor& in = tensor_input(setup);
  return tensor_layer(setup, node::AveragePool{}, {in.node},
                      {1, in.shape.channels, {1, 1, 1}, in.shape.axes});
}

Layer make_sumpool(const LayerSetup& setup) {
  const Tensor& in = tensor_input(setup);
  const Shape out{1, in.shape.channels, {1, 1, 1}, in.shape.axes};
  const std::size_t mean = setup.model.add({node::AveragePool{}, {in.node}, out, setup.label});
  const auto scale =
      static_cast<float>(setup.options.real("scale") * static_cast<double>(in.shape.cells()));
  return tensor_layer(setup, node::Combine{{{{}, scale}}}, {mean}, out);
}

}  // namespace

LayerType maxpool_layer() {
  return darknet_section(
      {"maxpool", "max", "The largest value in each window.",
       with_stride({
           {"size", Type::integer, "", "Of the window; by default the stride.", 1, 1024},

           {"padding", Type::integer, "",
            "On both sides together; by default size - 1. Cells there are left out.", 0, 1024},
           {"maxpool_zero_nonmax", Type::flag, "0", "Darknet's; 1 is refused."},
       }),
       "", "maxpool_depth antialiasing"},
      make_maxpool);
}

LayerType avgpool_layer() {
  return darknet_section({"avgpool", "avg", "The mean of each channel over the whole input.", {}},
                         make_avgpool);
}

LayerType sumpool_layer() {
  return own_section("sumpool", "The sum of each channel over the whole input.",
                     {{"scale", Type::real, "1", "Multiplies the sums."}}, make_sumpool);
}

}  // namespace darkfield
