// Constraint problems as plain data. docs/contacts.md gives the equations.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <vector>

namespace darkfield {

using Vec6 = std::array<double, 6>;       // linear, then angular
using Mat3 = std::array<double, 9>;       // row-major
using Mat6 = std::array<double, 36>;      // row-major
using Triangle = std::array<double, 21>;  // lower triangular, 6 x 6, packed by rows

Triangle inverse_of(const Triangle& matrix);

struct Body {
  Triangle root{};  // R, the inverse of the Cholesky factor of the mass matrix, so RᵀR = M⁻¹
  Vec6 velocity{};  // the unconstrained velocity

  // Empty unless `mass` is symmetric and positive definite.
  static std::optional<Body> with_mass(const Mat6& mass, const Vec6& velocity);
  static std::optional<Body> rigid(double mass, const Mat3& inertia, const Vec6& velocity);

  // R x. A sweep needs only the whitened Jacobians, and no mass matrix.
  Vec6 whiten(const Vec6& x) const {
    Vec6 y{};
#pragma GCC unroll 6
    for (int i = 0; i < 6; ++i) {
#pragma GCC unroll 6
      for (int j = 0; j <= i; ++j) y[i] += root[i * (i + 1) / 2 + j] * x[j];
    }
    return y;
  }
  Vec6 velocity_after(const Vec6& impulse) const;
};

inline double dot(const Vec6& a, const Vec6& b) {
  return (a[0] * b[0] + a[1] * b[1]) + (a[2] * b[2] + a[3] * b[3]) + (a[4] * b[4] + a[5] * b[5]);
}

inline constexpr std::int32_t kWorld = -1;
inline constexpr std::int32_t kNoRow = -1;

// A scalar constraint. Its impulse r lies in [lo, hi]; its velocity is u = J v + cfm r − target.
struct Row {
  std::array<std::int32_t, 2> body{kWorld, kWorld};
  std::array<Vec6, 2> jacobian{};
  double target = 0;
  double cfm = 0;
  double lo = -std::numeric_limits<double>::infinity();
  double hi = std::numeric_limits<double>::infinity();
  std::int32_t normal = kNoRow;  // if set, the bounds are ± hi times that row's impulse
};

// Block CSR, with 3 x 3 blocks.
struct BlockMatrix {
  std::vector<std::size_t> starts{0};
  std::vector<std::uint32_t> columns;
  std::vector<Mat3> blocks;

  Mat3 diagonal(std::size_t row) const;
};

// Triplets (COO) in any order; duplicates add up.
struct SparseMatrix {
  std::size_t height = 0, width = 0;
  std::vector<std::int32_t> rows, columns;
  std::vector<double> values;
};

// A contact is three consecutive rows: normal, tangent, tangent.
enum class ConstraintForm : std::uint32_t {
  bounded_rows,     // `bodies` and `rows`
  cones_on_bodies,  // those and `friction`; a row's bounds and normal are unused, and its cfm is 0
  cones_on_matrix,  // u = w r + q, and `friction`
};

struct ConstraintProblem {
  ConstraintForm form = ConstraintForm::bounded_rows;
  std::vector<Body> bodies = {};
  std::vector<Row> rows = {};
  BlockMatrix w = {};
  std::vector<double> q = {};
  std::vector<double> friction = {};  // of each contact

  bool has_cones() const { return form != ConstraintForm::bounded_rows; }
  bool has_matrix() const { return form == ConstraintForm::cones_on_matrix; }
  std::size_t size() const { return has_matrix() ? q.size() : rows.size(); }

  // W_ii, with any cfm; and row `i`'s velocity when all impulses are zero.
  double diagonal(std::size_t i) const;
  double free_velocity(std::size_t i) const;
};

// Contacts as FCLib states them. A local problem is u = W r + q. A global one is M v = H r + f with
// u = Hᵀ v + w.
struct LocalContacts {
  SparseMatrix w;
  std::vector<double> q, mu;
};

struct GlobalContacts {
  SparseMatrix m, h;
  std::vector<double> f, w, mu;
};

}  // namespace darkfield
