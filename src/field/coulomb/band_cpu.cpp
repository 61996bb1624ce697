// Matrix products on OpenBLAS, in blocks of fixed size.
#include <cblas.h>

#include "base/threads.hpp"
#include "device/cpu/blas_tasks.hpp"
#include "field/coulomb/potential_cpu.hpp"

namespace darkfield::cpu {
namespace {

struct BlasOperand {
  const float* data;
  std::size_t leading;
  bool transposed;

  // Of the matrix after any transposing.
  BlasOperand from(std::size_t row, std::size_t column) const {
    return {data + (transposed ? column * leading + row : row * leading + column), leading,
            transposed};
  }
  CBLAS_TRANSPOSE blas() const { return transposed ? CblasTrans : CblasNoTrans; }
};

void sgemm(const Size3& mnk, float alpha, const BlasOperand& a, const BlasOperand& b, float beta,
           float* c, std::size_t c_leading) {
  cblas_sgemm(CblasRowMajor, a.blas(), b.blas(), mnk[0], mnk[1], mnk[2], alpha, a.data, a.leading,
              b.data, b.leading, beta, c, c_leading);
}

void for_each_block(std::size_t count, std::size_t multiplies,
                    const std::function<void(std::size_t)>& body) {
  constexpr std::size_t kWorthWaking = 4'000'000;
  for_each_blas_task(count, multiplies >= kWorthWaking ? thread_count() : 1, body);
}

}  // namespace

void gemm(const Gemm& product) {
  product.check();
  constexpr std::size_t kRows = 512, kColumns = 1024;
  const Size3 blocks{product.batch, ceil_div(product.m, kRows), ceil_div(product.n, kColumns)};
  for_each_block(
      volume(blocks), product.batch * product.m * product.n * product.k, [&](std::size_t index) {
        const Size3 block = unflatten(index, blocks);
        const std::size_t row = block[1] * kRows, column = block[2] * kColumns;
        const auto start = [&](const GemmMatrix& matrix) {
          return host(*matrix.array) + matrix.offset + block[0] * matrix.batch_stride;
        };
        sgemm({std::min(kRows, product.m - row), std::min(kColumns, product.n - column), product.k},
              product.alpha,
              BlasOperand{start(product.a), product.a.leading, product.transpose_a}.from(row, 0),
              BlasOperand{start(product.b), product.b.leading, product.transpose_b}.from(0, column),
              product.beta, start(product.c) + row * product.c.leading + column, product.c.leading);
      });
}

// Each block of the band is dense, and so is one product.
void multiply(const AxisProduct& product, const float* in, float* out) {
  const Band& band = product.band;
  const std::size_t block_rows = product.set.block_rows(), inner = product.inner;
  const float* weights = host(product.set.weights()) + band.weights_at;
  const std::int32_t* firsts = host(product.set.firsts()) + band.firsts_at;
  const float beta = product.accumulate ? 1 : 0;

  // A task takes a strip that stays in cache while every block passes over it.
  constexpr std::size_t kStrip = 256;
  const bool along_z = inner == 1;
  const std::size_t length = along_z ? product.outer : inner, strips = ceil_div(length, kStrip);
  const std::size_t multiplies = product.outer * band.rows * band.width * inner;
  for_each_block(strips * (along_z ? 1 : product.outer), multiplies, [&](std::size_t task) {
    const std::size_t outer = task / strips, at = task % strips * kStrip;
    const std::size_t strip = std::min(kStrip, length - at);
    for (std::size_t row = 0; row < band.rows; row += block_rows) {
      const std::size_t rows = std::min(block_rows, band.rows - row);
      const std::size_t first = firsts[row / block_rows];
      const float* block = weights + row * band.width;
      if (along_z) {
        sgemm({strip, rows, band.width}, 1, {in + at * band.columns + first, band.columns, false},
              {block, block_rows, false}, beta, out + at * band.rows + row, band.rows);
      } else {
        sgemm({rows, strip, band.width}, 1, {block, block_rows, true},
              {in + (outer * band.columns + first) * inner + at, inner, false}, beta,
              out + (outer * band.rows + row) * inner + at, inner);
      }
    }
  });
}

}  // namespace darkfield::cpu
