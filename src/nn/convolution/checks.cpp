// The self-test of convolutions going forward, and the list of all their checks.
#include "nn/convolution/checks.hpp"

#include <cmath>

#include "nn/layer.hpp"
#include "nn/ops/max_pool.hpp"

namespace darkfield {
namespace {

using namespace selftest;

void convolve(const TensorTrial& trial, Convolution c, ConvolutionMethod method) {
  c.activation = Activation::mish;
  c.precision = trial.precision;
  std::vector<float> weights = random_floats(c.out.channels * c.filter_size(), 1);
  for (float& weight : weights) weight *= 4 / std::sqrt(static_cast<float>(c.filter_size()));
  const std::vector<float> bias = random_floats(c.out.channels, 2);
  const Values in = random_values(c.in.count(), 3), added = random_values(c.out.count(), 4);
  Values expected = reference_convolution(c, in, {weights, bias});
  for (std::size_t i = 0; i < expected.size(); ++i)
    expected[i] = reference_activation(c.activation, expected[i]) + added[i];

  const auto bound = bind_convolution(trial.backend(), c, {weights, bias}, method, 1U << 30);
  const View residual = tensor(trial, c.out, added), out = output(trial, c.out);
  bound->pass(tensor(trial, c.in, in), &residual, out,
              trial.whole.array(Values(bound->scratch() + 1, NAN)))();
  compare(trial, out, expected);
  if (method == ConvolutionMethod::winograd) return;

  // As in training: bind to other weights, then reload these from device memory.
  const std::vector<float> zeros(weights.size());
  const auto again = bind_convolution(trial.backend(), c, {zeros, bias}, method, 1U << 30);
  again->reload(trial.whole.bits(weights), WeightLayout::as_given(c))();
  const View second = output(trial, c.out);
  again->pass(tensor(trial, c.in, in), &residual, second,
              trial.whole.array(Values(again->scratch() + 1, NAN)))();
  compare(trial, second, expected);
}

void check_tiles(const TensorTrial& trial) {
  with_every_tile(trial, [&] {
    convolve(trial, convolution_of({2, 24, {1, 5, 7}}, 40, kThree), ConvolutionMethod::direct);
    convolve(trial, convolution_of({1, 6, {4, 5, 3}}, 10, kUneven, 2), ConvolutionMethod::direct);
  });
  trial.whole.retune({"pad_values=0"});
  convolve(trial, convolution_of({1, 2056}, 3, {}), ConvolutionMethod::direct);
  convolve(trial, convolution_of({2, 9, {1, 5, 7}}, 8, kThree), ConvolutionMethod::direct);
  convolve(trial,
           convolution_of({2, 3, {1, 5, 8}}, 8, {kThree.size, {1, 2, 2}, {1, 1, 1}, kThree.before}),
           ConvolutionMethod::direct);
}

void check_winograd(const TensorTrial& trial) {
  convolve(trial, convolution_of({2, 8, {1, 7, 9}}, 12, kThree), ConvolutionMethod::winograd);
  convolve(trial, convolution_of({1, 5, {1, 6, 5}}, 7, kThree), ConvolutionMethod::winograd);
}

void check_depthwise(const TensorTrial& trial) {
  convolve(trial, convolution_of({2, 8, {1, 5, 7}}, 8, kThree, 8), ConvolutionMethod::direct);
  convolve(trial, convolution_of({1, 7, {4, 5, 3}}, 7, kUneven, 7), ConvolutionMethod::direct);
}

void check_unfold(const TensorTrial& trial) {
  for (const std::size_t channels : {3, 8}) {
    const Convolution c = convolution_of({2, channels, {4, 5, 3}}, channels, kUneven);
    const Values in = random_values(c.in.count(), 1);
    const std::size_t rows = c.out.batch * c.out.cells();
    const Array<float>& matrix = trial.whole.array(Values(rows * c.filter_size(), NAN));
    trial.backend().ops<ConvolutionOps>().unfold(tensor(trial, c.in, in), c.window, c.out.space, 0,
                                                 rows, matrix)();
    trial.whole.compare(matrix, reference_windows(c.in, in, c.window, c.out.space));
  }
}

// The repacking is a matrix transpose.
void check_repack(const TensorTrial& trial) {
  constexpr std::size_t kRows = 13, kColumns = 7;
  const Values in = random_values(kRows * kColumns, 1);
  Values expected;
  for (std::size_t i = 0; i < in.size(); ++i)
    expected.push_back(in[i % kRows * kColumns + i / kRows]);
  const Array<float>& out = trial.whole.array(in);
  trial.backend().ops<ConvolutionOps>().repack({convolution_of({1, kColumns}, kRows, {}),
                                                {.filter = kColumns, .channel = 1},
                                                {.filter = 1, .channel = kRows}},
                                               trial.whole.array(in), out)();
  trial.whole.compare(out, expected);
}

// Each pass that a convolution's epilogue can take over, through the operator's own choice of one.
void check_followers(const TensorTrial& trial) {
  if (trial.backend().opencl() == nullptr) {
    trial.whole.finding.skipped = "the CPU runs them apart";
    return;
  }
  for (const Size3& space : {Size3{1, 5, 7}, Size3{3, 4, 3}}) {
    const Convolution c = convolution_of({2, 8, space}, 16, kThree);
    const FilterValues filters{random_floats(c.out.channels * c.filter_size(), 1),
                               random_floats(c.out.channels, 2)};
    const Convolve op(c, [&](FilterValues& into) { into = filters; });
    const Values in = random_values(c.in.count(), 3);
    Values own = reference_convolution(c, in, {filters.weights, filters.bias});
    for (double& value : own) value = reference_activation(c.activation, value);

    const Size3 twice{space[0] > 1 ? 2U : 1U, 2, 2};
    Shape smaller = c.out, larger = c.out;
    for (int a = 0; a < 3; ++a) {
      smaller.space[a] = ceil_div(space[a], twice[a]);
      larger.space[a] *= twice[a];
    }
    OpRunner runner(trial.backend());
    runner.work.batch = c.in.batch;
    runner.work.precision = trial.precision;
    const auto follow = [&](const AnyOp& follower, std::vector<View> more, const Shape& shape,
                            const Values& expected) {
      const View middle = output(trial, c.out), out = output(trial, shape);
      const bool keeps_own = more.empty();
      more.insert(more.begin(), middle);
      op.forward_with({runner.work, runner.state, {tensor(trial, c.in, in)}, middle}, follower,
                      {runner.work, runner.state, more, out}, keeps_own)();
      compare(trial, out, expected);
      if (keeps_own) compare(trial, middle, own);
    };
    const Window pool{twice, twice};
    follow(MaxPool(pool), {}, smaller, reference_max_pool(c.out, own, pool, smaller.space));
    const Combination upsample{.a = {.view = {.shape = c.out}, .repeat = twice}};
    follow(Combine(upsample), {}, larger, reference_combination(upsample, own, {}, larger));
    larger.channels = 8;
    const Values added = random_values(larger.count(), 4);
    const Combination sum{.a = {{.shape = c.out}},
                          .b = {.view = {.shape = larger}, .step = twice},
                          .activation = Activation::relu};
    follow(Combine(sum), {tensor(trial, larger, added)}, c.out,
           reference_combination(sum, own, added, c.out));
  }
}

}  // namespace

void selftest::with_every_tile(const TensorTrial& trial, const std::function<void()>& products) {
  products();
  const std::optional<Engine> best = trial.backend().ops<ConvolutionOps>().engine();
  if (!best) return;
  const auto tuning = trial.backend().info().tuning.of<NetworkTuning>();
  const bool exact = trial.precision == Precision::fp32;
  for (const Engine engine :
       {Engine::portable, Engine::async_copies, Engine::warps, Engine::warpgroups}) {
    if (engine > *best || (exact && engine >= Engine::warps)) break;
    const std::string_view name = kEngineNames.at(static_cast<std::size_t>(engine));
    std::vector<ProductTile> tiles = tuning.tiles(engine);
    // The engines differ in their copies, and the precisions in their loads, whatever the tile.
    if (engine < Engine::warps && (!exact || engine < std::min(*best, Engine::async_copies)))
      tiles.resize(std::min<std::size_t>(tiles.size(), 1));
    for (std::size_t i = 0; i < tiles.size(); ++i) {
      const ProductTile& t = tiles[i];
      trial.whole.retune({fmt::format("engine={}", name),
                          fmt::format("splits={}", i % 2 == 0 ? 3 : 1),
                          fmt::format("{}={}:{}:{}:{}:100:{}:{}:{}:{}",
                                      NetworkTuning::tiles_key(engine), t.rows, t.columns, t.span,
                                      t.group, t.stages, t.row_bytes, t.fetchers, t.finishers)});
      products();
      if (trial.backend().ops<ConvolutionOps>().engine() != engine)
        fail("the engine {} failed, so the slower one before it does its work", name);
    }
  }
}

Operator convolution_operator() {
  const TensorCheck tiles{"convolution", 1e-5, check_tiles},
      gradient{"weight-gradient", 1e-5, check_weight_gradient};
  std::vector<Check> checks = in_every_storage({tiles,
                                                gradient,
                                                {"convolution-followers", 1e-5, check_followers},
                                                {"input-gradient", 1e-5, check_input_gradient},
                                                {"depthwise", 1e-5, check_depthwise},
                                                {"depthwise-back", 1e-5, check_depthwise_back},
                                                {"bias", 2e-5, check_bias},
                                                {"batch-norm", 2e-5, check_batch_norm},
                                                {"pools", 1e-5, check_unfold},
                                                {"pools-back", 1e-5, check_unfold_back}});
  checks.insert(checks.end(),
                {check_in(Precision::tf32, tiles), check_in(Precision::tf32, gradient),
                 check_in(Precision::fp16, {"batch-sums", 0, check_batch_sums}),
                 check_in(Precision::bf16, {"batch-sums", 0, check_batch_sums}),
                 check_in(Precision::fp32, {"winograd", 4e-5, check_winograd}),
                 check_in(Precision::fp32, {"reorder", 0, check_repack})});
  return {{}, checks};
}

}  // namespace darkfield
