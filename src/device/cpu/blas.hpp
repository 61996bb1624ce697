// GEMM on OpenBLAS, in fixed-size blocks so that results are bitwise independent of thread count.
#pragma once

#include <functional>

#include "base/geometry.hpp"
#include "device/gemm.hpp"

namespace darkfield::cpu {

struct BlasOperand {
  const float* data;
  std::size_t leading;
  bool transposed;

  // The submatrix of op(this) that starts at (row, column).
  BlasOperand from(std::size_t row, std::size_t column) const {
    return {data + (transposed ? column * leading + row : row * leading + column), leading,
            transposed};
  }
};

// Row-major, on the calling thread.
void sgemm(const Size3& mnk, float alpha, const BlasOperand& a, const BlasOperand& b, float beta,
           float* c, std::size_t c_leading);
// Runs `count` blocks that call sgemm, in parallel if `multiplies` outweigh the fork-join cost.
void for_each_blas_block(std::size_t count, std::size_t multiplies,
                         const std::function<void(std::size_t)>& body);

void gemm(const Gemm& product);

}  // namespace darkfield::cpu
