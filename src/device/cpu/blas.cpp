#include "device/cpu/blas.hpp"

#include <cblas.h>

#include "base/threads.hpp"
#include "device/cpu/blas_tasks.hpp"
#include "device/cpu/host_buffer.hpp"

namespace darkfield::cpu {

void sgemm(const Size3& mnk, float alpha, const BlasOperand& a, const BlasOperand& b, float beta,
           float* c, std::size_t c_leading) {
  cblas_sgemm(CblasRowMajor, a.transposed ? CblasTrans : CblasNoTrans,
              b.transposed ? CblasTrans : CblasNoTrans, mnk[0], mnk[1], mnk[2], alpha, a.data,
              a.leading, b.data, b.leading, beta, c, c_leading);
}

void for_each_blas_block(std::size_t count, std::size_t multiplies,
                         const std::function<void(std::size_t)>& body) {
  constexpr std::size_t kWorthWaking = 4'000'000;
  for_each_blas_task(count, multiplies >= kWorthWaking ? thread_count() : 1, body);
}

void gemm(const Gemm& product) {
  product.check();
  constexpr std::size_t kRows = 512, kColumns = 1024;
  const Size3 blocks{product.batch, ceil_div(product.m, kRows), ceil_div(product.n, kColumns)};
  for_each_blas_block(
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

}  // namespace darkfield::cpu
