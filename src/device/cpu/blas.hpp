// Matrix products on OpenBLAS, in blocks of fixed size, so that the bits do not depend on threads.
#pragma once

#include <functional>

#include "base/geometry.hpp"
#include "device/gemm.hpp"

namespace darkfield::cpu {

struct BlasOperand {
  const float* data;
  std::size_t leading;
  bool transposed;

  // Of the matrix after any transposing.
  BlasOperand from(std::size_t row, std::size_t column) const {
    return {data + (transposed ? column * leading + row : row * leading + column), leading,
            transposed};
  }
};

// Row-major, on the calling thread.
void sgemm(const Size3& mnk, float alpha, const BlasOperand& a, const BlasOperand& b, float beta,
           float* c, std::size_t c_leading);
// Runs `count` blocks that call sgemm, on all threads if `multiplies` repay waking them.
void for_each_blas_block(std::size_t count, std::size_t multiplies,
                         const std::function<void(std::size_t)>& body);

void gemm(const Gemm& product);

}  // namespace darkfield::cpu
