#include "nn/ops/max_pool.hpp"

#include <cfloat>

#include "nn/layer.hpp"
#include "nn/reference.hpp"

namespace darkfield {
namespace {

using namespace selftest;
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
      setup, MaxPool(window), {in.node},
      windowed_shape(setup, window, along_axes(in.shape, padding, 0), in.shape.channels));
}

void check_max_pool(const TensorTrial& trial) {
  for (const std::size_t channels : {3, 8}) {
    const Convolution c = convolution_of({2, channels, {4, 5, 3}}, channels, kUneven);
    const Values in = random_values(c.in.count(), 1);
    const View out = output(trial, c.out);
    OpRunner(trial.backend()).forward(MaxPool(c.window), tensor(trial, c.in, in), out);
    compare(trial, out, reference_max_pool(c.in, in, c.window, c.out.space));
  }
}

void check_max_pool_back(const TensorTrial& trial) {
  for (const std::size_t channels : trial.widths()) {
    const Convolution c = convolution_of({2, channels, {2, 5, 3}}, channels, kStrided);
    const auto pool = [&](const Values& x) {
      return reference_max_pool(c.in, x, c.window, c.out.space);
    };
    // No two values of a channel are equal, even in 8 bits.
    Values in(c.in.count());
    for (std::size_t i = 0; i < in.size(); ++i) in[i] = static_cast<double>(i * 37 % 251) / 128 - 1;
    const Values upstream = random_values(c.out.count(), 2);
    const View to = output(trial, c.in);
    OpRunner(trial.backend())
        .backward(MaxPool(c.window), tensor(trial, c.in, in), tensor(trial, c.out, pool(in)),
                  tensor(trial, c.out, upstream), to);
    compare(trial, to, reference_gradient(pool, in, upstream));
  }
}

}  // namespace

Operator max_pool_operator() {
  const DarknetSection section{
      .name = "maxpool",
      .alias = "max",
      .summary = "The largest value in each window.",
      .options = with_stride({
          {"size", Type::integer, "", "Of the window; by default the stride.", 1, 1024},
          {"padding", Type::integer, "",
           "On both sides together; by default size - 1. Cells there are left out.", 0, 1024},
          {"maxpool_zero_nonmax", Type::flag, "0", "Darknet's; 1 is refused."},
      }),
      .lacking = "maxpool_depth antialiasing"};
  return {{darknet_section(section, make_maxpool)},
          in_every_storage(
              {{"pools", 1e-5, check_max_pool}, {"pools-back", 1e-5, check_max_pool_back}})};
}

Values selftest::reference_max_pool(const Shape& shape, const Values& in, const Window& window,
                                    const Size3& out_space) {
  const Values all = reference_windows(shape, in, window, out_space, -FLT_MAX);
  Values most(shape.batch * volume(out_space) * shape.channels, -FLT_MAX);
  for (std::size_t i = 0; i < all.size(); ++i) {
    const auto [cell, tap, c] = unflatten(i, {1, volume(window.size), shape.channels});
    most[cell * shape.channels + c] = std::max(most[cell * shape.channels + c], all[i]);
  }
  return most;
}

}  // namespace darkfield
