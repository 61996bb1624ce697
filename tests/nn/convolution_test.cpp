#include "nn/convolution/convolution.hpp"

#include "base/threads.hpp"
#include "nn/tensors.hpp"

namespace darkfield::test {
namespace {

using enum ConvolutionMethod;

constexpr std::size_t kPlenty = std::size_t{1} << 30;

// A window of `size` along y and z, padded by half its reach.
Window square(std::size_t size, std::size_t stride = 1, std::size_t dilation = 1) {
  const std::size_t before = size / 2 * dilation;
  return {{1, size, size}, {1, stride, stride}, {1, dilation, dilation}, {0, before, before}};
}

struct Case : Convolution {
  Case(const Convolution& c) : Convolution(c) {}  // NOLINT(*-explicit-*)
  bool has_residual = false;
};

Case with_residual(Case c, Activation last = Activation::linear) {
  c.has_residual = true;
  c.last = last;
  return c;
}

// A convolution with seeded numbers, and its result in float64.
struct Problem {
  // A `batch` of zero means that of the convolution.
  explicit Problem(const Case& convolution, std::size_t batch = 0)
      : c(convolution),
        in(c.in),
        out(c.out),
        weights(random_floats(c.out.channels * c.filter_size(), 1)),
        bias(random_floats(c.out.channels, 2)) {
    if (batch > 0) in.batch = out.batch = batch;
    for (float& weight : weights) weight *= 6 / std::sqrt(static_cast<float>(c.filter_size()));
    input = random_floats(in.count(), 3);
    residual = random_floats(out.count(), 4);
    for (const double sum : reference_convolution(c, widened(input), {weights, bias})) {
      rms += sum * sum;
      const double value = reference_activation(c.activation, sum);
      expected.push_back(
          c.has_residual ? reference_activation(c.last, value + residual[expected.size()]) : value);
    }
    rms = std::sqrt(rms / static_cast<double>(expected.size()));
  }

  std::vector<float> solve(Backend& backend, ConvolutionMethod method, Margins margins,
                           std::size_t spare = kPlenty) const {
    const auto bound = bind_convolution(backend, c, {weights, bias}, method, spare);
    const StoredTensor from(backend, in, margins, input), added(backend, out, margins, residual);
    const StoredTensor into(backend, out, margins);
    Array<float> scratch(backend);
    scratch.upload(std::vector<float>(bound->scratch(), NAN));
    bound->pass(from.view(), c.has_residual ? &added.view() : nullptr, into.view(), scratch)();
    return into.read();
  }

  Case c;
  Shape in, out;
  std::vector<float> weights, bias, input, residual;
  std::vector<double> expected;
  double rms = 0;  // of the sums
};

class Convolutions : public OnOneBackend {
 protected:
  // The largest error allowed is a fraction of the RMS.
  void check(const Case& c, std::size_t batch = 0) {
    SCOPED_TRACE(fmt::format("{} to {} channels in {} groups, {} cells, {} taps, activation {}",
                             c.in.channels, c.out.channels, c.groups, c.out.cells(),
                             volume(c.window.size), static_cast<int>(c.activation)));
    const Problem problem(c, batch);
    const bool tiny = c.out.count() * c.filter_size() < 1'000'000;
    const auto check_with = [&](ConvolutionMethod method, Margins margins) {
      SCOPED_TRACE(fmt::format("method {}, gap {}", static_cast<int>(method), margins.gap));
      const bool transformed = method == winograd || (method == automatic && !tiny);
      const double allowed = c.precision == Precision::tf32 ? 2e-3 : transformed ? 2e-5 : 5e-6;
      expect_close(problem.solve(device(), method, margins), problem.expected,
                   allowed * problem.rms);
    };
    check_with(gemm, kUnaligned);
    for_each_simd_target([&] {
      check_with(automatic, kDense);
      check_with(direct, kAligned);
      check_with(direct, kUnaligned);
      check_with(winograd, kDense);
      check_with(winograd, kUnaligned);
    });
  }
};
INSTANTIATE_TEST_SUITE_P(Backends, Convolutions, testing::ValuesIn(all_gpu_indices()),
                         backend_label);

TEST_P(Convolutions, Pointwise) {
  check(convolution_of({1, 8, {1, 9, 7}}, 4, square(1)));
  check(convolution_of({2, 4, {1, 5, 7}}, 24, square(1)));
  check(convolution_of({1, 37, {1, 5, 3}}, 255, square(1)));
  check(with_residual(convolution_of({1, 64, {1, 7, 5}}, 96, square(1))));
  check(convolution_of({1, 12, {1, 9, 7}}, 40, square(1, 2)));
  check(convolution_of({1, 5, {1, 3, 4}}, 7, {.before = {0, 1, 2}}));
}

TEST_P(Convolutions, ThreeByThree) {
  check(convolution_of({1, 1, {1, 1, 1}}, 1, square(3)));
  check(convolution_of({1, 3, {1, 17, 23}}, 16, square(3)));
  check(convolution_of({2, 32, {1, 7, 9}}, 32, square(3)));
  check(with_residual(convolution_of({1, 19, {1, 15, 16}}, 21, square(3)), Activation::relu));
  check(convolution_of({1, 5, {1, 9, 11}}, 6, {.size = {1, 3, 3}}));
  check(convolution_of({1, 4, {1, 3, 2}}, 8, {.size = {1, 3, 3}, .before = {0, 7, 4}}));
}

TEST_P(Convolutions, StridesAndDilations) {
  check(convolution_of({1, 3, {1, 21, 19}}, 8, square(3, 2)));
  check(convolution_of({1, 3, {1, 13, 18}}, 20, square(7, 2)));
  check(convolution_of({2, 32, {1, 9, 8}}, 12, square(3, 2)));
  check(convolution_of({1, 6, {1, 11, 13}}, 9, square(3, 1, 2)));
  check(convolution_of({1, 7, {1, 4, 3}}, 5, square(5, 1, 3)));
  check(convolution_of({1, 8, {1, 11, 14}}, 8, {{1, 2, 4}, {1, 3, 2}, {1, 2, 1}, {0, 0, 3}}));
}

TEST_P(Convolutions, ThreeDimensions) {
  const Window cube{.size = {3, 3, 3}, .before = {1, 1, 1}};
  check(convolution_of({2, 1, {5, 6, 7}}, 8, cube));
  check(convolution_of({1, 12, {3, 7, 8}}, 17, cube));
  check(convolution_of({1, 4, {7, 4, 5}}, 4, {{2, 3, 3}, {2, 1, 1}, {3, 1, 1}, {2, 1, 1}}));
  check(convolution_of({1, 6, {6, 5, 7}}, 10, {{3, 2, 3}, {2, 1, 2}, {1, 2, 1}, {1, 0, 2}}, 2));
  check(convolution_of({2, 12, {4, 3, 5}}, 12, cube, 12));
}

TEST_P(Convolutions, Groups) {
  check(convolution_of({2, 12, {1, 7, 5}}, 21, square(3), 3));
  check(with_residual(convolution_of({1, 64, {1, 5, 5}}, 160, square(1), 2)));
  check(convolution_of({1, 5, {1, 6, 7}}, 10, square(3, 2), 5));
  check(convolution_of({1, 8, {1, 6, 7}}, 4, square(3), 4));
}

TEST_P(Convolutions, Depthwise) {
  check(convolution_of({1, 8, {1, 5, 37}}, 8, square(3), 8));
  check(convolution_of({2, 24, {1, 7, 43}}, 24, square(3, 2), 24));
  check(with_residual(convolution_of({1, 19, {1, 6, 23}}, 19, square(5), 19), Activation::swish));
  check(convolution_of({1, 32, {1, 3, 2}}, 32, square(5), 32));
  check(convolution_of({1, 7, {1, 9, 25}}, 7, square(5, 2), 7));
  check(convolution_of({1, 4, {1, 9, 35}}, 4, square(3, 3, 2), 4));
}

TEST_P(Convolutions, EveryActivationBeforeAndAfterTheResidual) {
  for (std::size_t i = 0; i < kActivations.size(); ++i) {
    for (const std::size_t groups : {1, 6}) {
      Convolution c = convolution_of({1, 6, {1, 5, 7}}, 6, square(3), groups);
      c.activation = kActivations[i];
      check(c);
      check(with_residual(c, kActivations[(i + 4) % kActivations.size()]));
    }
  }
}

TEST_P(Convolutions, FewCellsWithManyChannels) {
  check(convolution_of({1, 700, {1, 1, 1}}, 130, square(1)));
  check(convolution_of({3, 8, {1, 7, 7}}, 10, {.size = {1, 7, 7}}));
  check(with_residual(convolution_of({1, 160, {1, 4, 3}}, 72, square(3))));
}

TEST_P(Convolutions, ManyCellsWithFewChannels) {
  check(convolution_of({1, 3, {1, 67, 71}}, 5, square(3)));
  check(with_residual(convolution_of({2, 4, {1, 41, 53}}, 8, square(1))));
}

TEST_P(Convolutions, ASmallerBatchThanBound) {
  check(with_residual(convolution_of({5, 8, {1, 7, 6}}, 12, square(3))), 2);
  check(convolution_of({64, 8, {1, 11, 12}}, 70, square(3)), 1);
  check(convolution_of({4, 8, {1, 7, 6}}, 12, square(1)), 3);
  check(convolution_of({3, 8, {1, 7, 6}}, 8, square(3), 8), 1);
}

TEST_P(Convolutions, Tf32) {
  for (Case c : {Case(convolution_of({2, 32, {1, 7, 9}}, 64, square(3))),
                 with_residual(convolution_of({1, 37, {1, 9, 5}}, 21, square(1)))}) {
    c.precision = Precision::tf32;
    check(c);
  }
}

// The spare memory decides the tile size, and whether transformed weights are stored.
TEST_P(Convolutions, WinogradWithLittleToSpare) {
  for (const Convolution& c :
       {convolution_of({1, 270, {1, 7, 8}}, 37, square(3)),
        convolution_of({1, 270, {1, 2, 3}}, 37, square(3)),
        convolution_of({1, 75, {2, 4, 7}}, 22, {.size = {3, 3, 3}, .before = {1, 1, 1}})}) {
    const Problem problem(c);
    for_each_simd_target([&] {
      for (std::size_t spare = 150'000; spare < 3'000'000; spare += spare / 2) {
        SCOPED_TRACE(spare);
        expect_close(problem.solve(device(), winograd, kUnaligned, spare), problem.expected,
                     2e-5 * problem.rms);
      }
    });
  }
}

TEST_P(Convolutions, MemoryIsCountedAndStaysWithinWhatIsSpare) {
  const Convolution c = convolution_of({1, 64, {1, 24, 24}}, 64, square(3));
  const std::vector<float> weights = random_floats(64 * c.filter_size(), 1), bias(64);
  const std::size_t plain = (weights.size() + bias.size()) * sizeof(float), padding = 4096;
  for (const std::size_t spare : {0, 200'000, 1'000'000, 2'000'000, 4'000'000}) {
    const auto bound = bind_convolution(device(), c, {weights, bias}, winograd, spare);
    EXPECT_GE(device().bytes_held(), plain);
    EXPECT_LE(device().bytes_held() + bound->scratch() * sizeof(float), plain + spare + padding);
  }
}

TEST(NativeConvolutions, BitsDoNotDependOnTheThreadCount) {
  Profile profile;
  const auto backend = open_backend(-1, settings_with({}), profile);
  const int usual = thread_count();
  for (Convolution c : {convolution_of({1, 24, {1, 13, 11}}, 150, square(3)),
                        convolution_of({2, 8, {1, 47, 45}}, 20, square(3)),
                        convolution_of({1, 900, {1, 1, 1}}, 700, square(1)),
                        convolution_of({1, 250, {1, 8, 8}}, 250, square(3)),
                        convolution_of({1, 48, {1, 9, 7}}, 240, square(3), 3),
                        convolution_of({1, 40, {1, 31, 33}}, 40, square(3), 40)}) {
    c.activation = Activation::mish;
    const Problem problem(with_residual(c));
    for (const ConvolutionMethod method : {automatic, direct, winograd}) {
      set_thread_count(1);
      const std::vector<float> alone = problem.solve(*backend, method, kDense);
      expect_close(alone, problem.expected, 2e-5 * problem.rms);
      for (const int threads : {3, 16}) {
        set_thread_count(threads);
        EXPECT_TRUE(problem.solve(*backend, method, kDense) == alone) << threads << " threads";
      }
    }
  }
  set_thread_count(usual);
}

}  // namespace
}  // namespace darkfield::test
