#include "device/gemm.hpp"

#include <cmath>

#include "support/backends.hpp"
#include "support/reference.hpp"

namespace darkfield::test {
namespace {

// A padded, offset matrix with its host copy.
struct Stored {
  Stored(Backend& backend, std::size_t rows, std::size_t columns, bool transposed,
         std::size_t batch, std::uint64_t seed)
      : array(backend), flipped(transposed) {
    if (transposed) std::swap(rows, columns);
    matrix = {&array, seed + 2, columns + 3, rows * (columns + 3) + 5};
    host = random_floats(matrix.offset + batch * matrix.batch_stride, seed);
    array.upload(host);
  }
  std::size_t at(std::size_t item, std::size_t row, std::size_t column) const {
    if (flipped) std::swap(row, column);
    return matrix.offset + item * matrix.batch_stride + row * matrix.leading + column;
  }

  Array<float> array;
  bool flipped;
  GemmMatrix matrix;
  std::vector<float> host;
};

// Compares all of C's array, so that a write outside the matrix shows too.
void check_product(Backend& backend, const Size3& mnk, bool ta, bool tb, float beta,
                   std::size_t batch) {
  const auto [m, n, k] = mnk;
  SCOPED_TRACE(fmt::format("{}x{}x{} {} {} beta {} batch {}", m, n, k, ta, tb, beta, batch));
  Stored a(backend, m, k, ta, batch, 1), b(backend, k, n, tb, batch, 2),
      c(backend, m, n, false, batch, 3);
  if (batch > 1 && ta) a.matrix.batch_stride = 0;
  std::vector<double> expected(c.host.begin(), c.host.end());
  for (std::size_t index = 0; index < batch * m * n; ++index) {
    const auto [item, i, j] = unflatten(index, {batch, m, n});
    double sum = 0;
    for (std::size_t l = 0; l < k; ++l)
      sum += double(a.host[a.at(item, i, l)]) * b.host[b.at(item, l, j)];
    expected[c.at(item, i, j)] = -1.5 * sum + beta * expected[c.at(item, i, j)];
    if (beta == 0) c.host[c.at(item, i, j)] = NAN;
  }
  c.array.upload(c.host);
  backend.gemm({ta, tb, m, n, k, -1.5F, a.matrix, b.matrix, beta, c.matrix, batch});
  c.array.download(c.host);
  for (std::size_t i = 0; i < expected.size(); ++i)
    ASSERT_NEAR(c.host[i], expected[i], 1e-6 * (k + 4)) << i;
}

TEST_ON_EVERY_BACKEND(Products);

TEST_P(Products, TransposesOffsetsAndBatches) {
  Backend& device = backend();
  for (const int flips : {0, 1, 2, 3}) {
    for (const std::size_t batch : {1, 3}) {
      for (const float beta : {0.0F, 0.75F}) {
        check_product(device, {37, 19, 53}, (flips & 1) != 0, (flips & 2) != 0, beta, batch);
      }
    }
  }
  check_product(device, {1, 1, 1}, false, false, 0, 1);
}

// Large enough for several blocks on the CPU, and for CLBlast's tuned kernel on a GPU.
TEST_P(Products, LargeOddSizes) {
  const bool on_gpu = GetParam() >= 0 && opencl::inventory().devices[GetParam()].is_gpu;
  Backend& device = backend();
  for (const float beta : {0.0F, 1.0F})
    check_product(device, {on_gpu ? 1531U : 531U, 1049, on_gpu ? 1201U : 9U}, false, true, beta, 1);
}

TEST_P(Products, AnOverrunIsRefused) {
  Backend& device = backend();
  Array<float> small(device);
  small.reset(11);
  const GemmMatrix fits{&small, 0, 3}, overruns{&small, 3, 3}, narrow{&small, 0, 2};
  EXPECT_ERROR(device.gemm({false, false, 3, 3, 3, 1, fits, overruns, 0, fits}),
               "B needs 12 elements");
  EXPECT_ERROR(device.gemm({false, false, 3, 3, 3, 1, narrow, fits, 0, fits}),
               "leading dimension of A");
}

}  // namespace
}  // namespace darkfield::test
