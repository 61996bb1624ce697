// The matrix product, in the manner of clBLAS: C = alpha op(A) op(B) + beta C.
#pragma once

#include <cstddef>

#include "device/buffer.hpp"

namespace darkfield {

// A row-major float matrix inside an array. Offsets and strides count elements.
struct GemmMatrix {
  const Array<float>* array = nullptr;
  std::size_t offset = 0;
  std::size_t leading = 0;       // from one stored row to the next
  std::size_t batch_stride = 0;  // 0 uses one A or B for the whole batch
};

// op(A) is m by k, op(B) is k by n. With beta = 0, what C held does not matter, not even NaN.
struct Gemm {
  bool transpose_a = false;
  bool transpose_b = false;
  std::size_t m = 0;
  std::size_t n = 0;
  std::size_t k = 0;
  float alpha = 1;
  GemmMatrix a;
  GemmMatrix b;
  float beta = 0;
  GemmMatrix c;
  std::size_t batch = 1;

  // Throws an Error if a size is zero, or a matrix overlaps itself or overruns its array.
  void check() const;
};

}  // namespace darkfield
