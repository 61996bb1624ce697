#include "nn/ops/gather.hpp"

#include "nn/layer.hpp"
#include "nn/reference.hpp"

namespace darkfield {
namespace {

using namespace selftest;
using Type = Option::Type;

// Darknet's reorg is not space-to-depth. On a channels-first tensor it is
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
  return tensor_layer(setup, Gather([=] { return reorg_sources(in, out, s); }), {input.node}, out);
}

void check_gather(const TensorTrial& trial) {
  const Shape shape{1, 91};
  const Values in = random_values(shape.count(), 1);
  std::vector<std::uint32_t> table;
  Values expected;
  for (std::size_t i = 0; i < in.size(); ++i)
    expected.push_back(in[table.emplace_back(i * 8 % in.size())]);
  const View out = output(trial, shape);
  OpRunner(trial.backend()).forward(Gather([&] { return table; }), tensor(trial, shape, in), out);
  compare(trial, out, expected);
}

}  // namespace

Pass Gather::backward(const Binding& binding, std::size_t /*index*/, const View& to) const {
  const std::vector<std::uint32_t> permutation = sources();
  std::vector<std::uint32_t> inverse(permutation.size());
  for (std::uint32_t i = 0; i < permutation.size(); ++i) inverse[permutation[i]] = i;
  return Gather([&] { return inverse; }).forward(reversed(binding, to));
}

Operator gather_operator() {
  const DarknetSection reorg{
      .name = "reorg",
      .summary = "Trades size for channels, in the order of YOLOv2.",
      .options = {{"stride", Type::integer, "1", "Divides the width and the height.", 1, 1024}},
      .lacking = "reverse flatten extra"};
  return {{darknet_section(reorg, make_reorg)}, in_every_storage({{"reorder", 0, check_gather}})};
}

}  // namespace darkfield
