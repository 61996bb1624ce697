// The forward operators of networks. Devices take channels singly or in fours, so each has both.
#include "device/trial.hpp"
#include "field/checks.hpp"
#include "nn/convolution/convolution.hpp"
#include "nn/reference.hpp"

namespace darkfield::selftest {
namespace {

const Window kThree{.size = {1, 3, 3}, .before = {0, 1, 1}};
const Window kUneven{{3, 2, 3}, {2, 1, 2}, {1, 2, 1}, {1, 0, 2}};

void convolve(Trial& trial, Convolution c, ConvolutionMethod method) {
  c.has_residual = true;
  c.activation = Activation::mish;
  std::vector<float> weights = random_floats(c.out.channels * c.filter_size(), 1);
  for (float& weight : weights) weight *= 4 / std::sqrt(static_cast<float>(c.filter_size()));
  const std::vector<float> bias = random_floats(c.out.channels, 2);
  const Values in = random_values(c.in.count(), 3), added = random_values(c.out.count(), 4);
  Values expected = reference_convolution(c, in, {weights, bias});
  for (std::size_t i = 0; i < expected.size(); ++i)
    expected[i] = reference_activation(c.activation, expected[i]) + added[i];

  const auto bound = bind_convolution(trial.backend(), c, {weights, bias}, method, 1U << 30);
  const View residual = tensor(trial, c.out, added), out = output(trial, c.out);
  bound->run(tensor(trial, c.in, in), &residual, out,
             trial.array(Values(bound->scratch() + 1, NAN)));
  compare(trial, out, expected);
  if (method == ConvolutionMethod::winograd) return;

  // As in training, a convolution that was bound to other weights takes these from the device.
  const std::vector<float> zeros(weights.size());
  const auto again = bind_convolution(trial.backend(), c, {zeros, bias}, method, 1U << 30);
  const auto taps = static_cast<std::ptrdiff_t>(volume(c.window.size)),
             filter = static_cast<std::ptrdiff_t>(c.filter_size());
  again->reload(
      trial.array(widened(weights)),
      {0, filter * static_cast<std::ptrdiff_t>(c.out.channels / c.groups), filter, 1, taps});
  const View second = output(trial, c.out);
  again->run(tensor(trial, c.in, in), &residual, second,
             trial.array(Values(again->scratch() + 1, NAN)));
  compare(trial, second, expected);
}

// Which tile a layer gets depends on its size, so each is forced in turn.
template <Precision kPrecision>
void check_tiles(Trial& trial) {
  constexpr bool kExact = kPrecision == Precision::fp32;
  const auto both_widths = [&] {
    for (Convolution c : {convolution_of({2, 8, {1, 5, 7}}, 20, kThree),
                          convolution_of({1, 6, {4, 5, 3}}, 10, kUneven, 2)}) {
      c.precision = kPrecision;
      convolve(trial, c, ConvolutionMethod::direct);
    }
  };
  const auto tuning = trial.backend().info().tuning.of<NetworkTuning>();
  both_widths();
  // So few cells that the depth is split.
  convolve(trial, convolution_of({1, 2051}, 3, {}), ConvolutionMethod::direct);
  for (const ProductTile& tile : kExact ? tuning.product_tiles : tuning.tensor_tiles) {
    trial.retune(
        {fmt::format("{}={}:{}:{}:{}:100{}", kExact ? "product_tiles" : "tensor_tiles", tile.rows,
                     tile.columns, tile.span, tile.group, kExact ? " 16:16:4:16:1" : "")});
    both_widths();
  }
}

void check_winograd(Trial& trial) {
  convolve(trial, convolution_of({2, 8, {1, 7, 9}}, 12, kThree), ConvolutionMethod::winograd);
  convolve(trial, convolution_of({1, 5, {1, 6, 5}}, 7, kThree), ConvolutionMethod::winograd);
}

void check_depthwise(Trial& trial) {
  convolve(trial, convolution_of({2, 8, {1, 5, 7}}, 8, kThree, 8), ConvolutionMethod::direct);
  convolve(trial, convolution_of({1, 7, {4, 5, 3}}, 7, kUneven, 7), ConvolutionMethod::direct);
}

void check_combine(Trial& trial) {
  for (std::size_t i = 0; i < kActivations.size(); ++i) {
    const Shape large{2, 3 + i % 2, {2, 3, 5}, 3}, small{2, large.channels, {1, 2, 5}, 3};
    const Values a = random_values(large.count(), 1), b = random_values(small.count(), 2);
    const Combination c{{.view = tensor(trial, large, a), .scale = 7},
                        {.view = tensor(trial, small, b), .repeat = {2, 2, 1}},
                        i % 3 == 0,
                        0.25F,
                        kActivations.at(i)};
    const View out = output(trial, large);
    trial.backend().ops<TensorOps>().combine(c, out);
    compare(trial, out, reference_combination(c, a, b, large));
  }
}

void check_windows(Trial& trial) {
  TensorOps& ops = trial.backend().ops<TensorOps>();
  for (const std::size_t channels : {3, 8}) {
    const Convolution c = convolution_of({2, channels, {4, 5, 3}}, channels, kUneven);
    const Values in = random_values(c.in.count(), 1);
    const std::size_t rows = c.out.batch * c.out.cells();
    const View from = tensor(trial, c.in, in), most = output(trial, c.out),
               means = output(trial, {2, channels});
    const Array<float>& matrix = trial.array(Values(rows * c.filter_size(), NAN));
    ops.max_pool(from, c.window, most);
    ops.average_pool(from, means);
    ops.unfold(from, c.window, c.out.space, 0, rows, matrix);
    compare(trial, most, reference_max_pool(c.in, in, c.window, c.out.space));
    compare(trial, means, reference_average_pool(c.in, in));
    trial.compare(matrix, reference_windows(c.in, in, c.window, c.out.space));
  }
}

void check_softmax(Trial& trial) {
  const Shape shape{2, 6, {1, 7, 11}};
  const Values in = random_values(shape.count(), 1);
  const View out = output(trial, shape);
  trial.backend().ops<TensorOps>().softmax(tensor(trial, shape, in), 3, 0.5F, out);
  compare(trial, out, reference_softmax(shape, in, 3, 0.5));
}

// Both operators transpose the same matrix.
void check_reorder(Trial& trial) {
  constexpr std::size_t kRows = 13, kColumns = 7;
  const Shape shape{1, kRows * kColumns};
  const Values in = random_values(shape.count(), 1);
  std::vector<std::uint32_t> table;
  Values expected;
  for (std::size_t i = 0; i < in.size(); ++i)
    expected.push_back(in[table.emplace_back(i % kRows * kColumns + i / kRows)]);
  Array<std::uint32_t> sources(trial.backend());
  sources.upload(table);
  const View from = tensor(trial, shape, in), gathered = output(trial, shape),
             repacked = tensor(trial, shape, in, 0);
  trial.backend().ops<TensorOps>().gather(from, sources, gathered);
  trial.backend().ops<TensorOps>().repack({convolution_of({1, kColumns}, kRows, {}),
                                           {.filter = kColumns, .channel = 1},
                                           {.filter = 1, .channel = kRows}},
                                          trial.array(in), *repacked.array);
  compare(trial, gathered, expected);
  compare(trial, repacked, expected);
}

void check_molecule_grids(Trial& trial) {
  constexpr double kWidth = 1.3;
  const PairLaw& law = kCheckLaws[2];
  const std::array molecules{random_atoms(5, kAtomBox, 6), random_atoms(12, kAtomBox, 7)};
  MoleculeBatch batch;
  Values potential, densities;
  // Atom i is of element i % 3 + 1, whose bits are its channels.
  for (const Atoms& atoms : molecules) {
    for (std::uint32_t i = 0; i < atoms.size(); ++i) {
      const auto [x, y, z] = atoms.positions[i];
      batch.atoms.push_back({{float(x), float(y), float(z)}, float(atoms.charges[i]), i % 3 + 1});
    }
    batch.starts.push_back(batch.atoms.size());
    std::ranges::copy(potentials(atoms, law, {kCheckGrid}), std::back_inserter(potential));
    for (std::size_t at = 0; at < 2 * kCheckGrid.count(); ++at) {
      double& sum = densities.emplace_back();
      for (std::size_t i = 0; i < atoms.size(); ++i) {
        const double r2 = distance_squared(atoms.positions[i], kCheckGrid.point(at / 2));
        if (((i % 3 + 1) >> at % 2 & 1) != 0) sum += std::exp(-r2 / (kWidth * kWidth));
      }
    }
  }
  Backend& backend = trial.backend();
  MoleculeArrays arrays(backend);
  arrays.atoms.upload(batch.atoms);
  arrays.starts.upload(batch.starts);
  std::vector<std::uint32_t> bits{0, 1, 2, 3};
  bits.resize(kElementCount);
  Array<std::uint32_t> channels(backend);
  channels.upload(bits);
  const View one = output(trial, {2, 1, kCheckGrid.size, 3}),
             two = output(trial, {2, 2, kCheckGrid.size, 3});
  backend.ops<TensorOps>().coulomb_grids(arrays, kCheckGrid, law, one);
  backend.ops<TensorOps>().density_grids(arrays, kCheckGrid, kWidth, channels, two);
  compare(trial, one, potential);
  compare(trial, two, densities);
}

}  // namespace

std::vector<Check> tensor_checks() {
  return {{"convolution", 1e-5, {check_tiles<Precision::fp32>}},
          {"convolution-tf32", 3e-3, {check_tiles<Precision::tf32>}},
          {"winograd", 4e-5, {check_winograd}},
          {"depthwise", 1e-5, {check_depthwise}},
          {"combine", 1e-5, {check_combine}},
          {"pools", 1e-5, {check_windows}},
          {"softmax", 1e-5, {check_softmax}},
          {"reorder", 0, {check_reorder}},
          {"molecule-grids", 5e-5, {check_molecule_grids}}};
}

}  // namespace darkfield::selftest
