#include "device/gemm.hpp"

#include <limits>

#include "base/error.hpp"

namespace darkfield {
namespace {

void check_matrix(char name, const GemmMatrix& matrix, bool transposed, std::size_t rows,
                  std::size_t columns, std::size_t batch) {
  if (transposed) std::swap(rows, columns);
  if (matrix.array == nullptr) fail("gemm: {} has no array", name);
  if (matrix.leading < columns) {
    fail("gemm: the leading dimension of {} is {}, less than its {} columns", name, matrix.leading,
         columns);
  }
  constexpr std::size_t kLargest = std::numeric_limits<int>::max();
  if (rows > kLargest || matrix.leading > kLargest) fail("gemm: {} has a side past 2^31", name);
  const auto wide = [](std::size_t value) { return static_cast<long double>(value); };
  const long double end = wide(matrix.offset) + wide(batch - 1) * wide(matrix.batch_stride) +
                          wide(rows - 1) * wide(matrix.leading) + wide(columns);
  if (end > wide(matrix.array->size())) {
    fail("gemm: {} needs {:.0f} elements, and its array has {}", name, end, matrix.array->size());
  }
}

}  // namespace

void Gemm::check() const {
  if (m == 0 || n == 0 || k == 0 || batch == 0) fail("gemm: m, n, k and batch must be at least 1");
  check_matrix('A', a, transpose_a, m, k, batch);
  check_matrix('B', b, transpose_b, k, n, batch);
  check_matrix('C', c, false, m, n, batch);
  if (batch > 1 && c.batch_stride < n) fail("gemm: the matrices of C's batch overlap");
}

}  // namespace darkfield
