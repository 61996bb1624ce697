#include "contacts/constraints.hpp"

#include <cmath>

namespace darkfield {

Triangle inverse_of(const Triangle& matrix) {
  Triangle inverse{};
  for (int i = 0; i < 6; ++i) {
    const int row = i * (i + 1) / 2;
    for (int j = 0; j <= i; ++j) {
      double rest = i == j ? 1 : 0;
      for (int k = j; k < i; ++k) rest -= matrix[row + k] * inverse[k * (k + 1) / 2 + j];
      inverse[row + j] = rest / matrix[row + i];
    }
  }
  return inverse;
}

std::optional<Body> Body::with_mass(const Mat6& mass, const Vec6& velocity) {
  constexpr double kRounding = 1e-13;
  Triangle factor{};  // the Cholesky factor, whose inverse is `root`
  for (int i = 0; i < 6; ++i) {
    double* row = &factor[i * (i + 1) / 2];
    for (int j = 0; j <= i; ++j) {
      const double* above = &factor[j * (j + 1) / 2];
      const double scale = std::sqrt(mass[7 * i]) * std::sqrt(mass[7 * j]);
      if (!(std::abs(mass[6 * i + j] - mass[6 * j + i]) <= kRounding * scale)) return std::nullopt;
      double rest = mass[6 * i + j];
      for (int k = 0; k < j; ++k) rest -= row[k] * above[k];
      if (i == j && !(rest > kRounding * scale && std::isfinite(rest))) return std::nullopt;
      row[j] = i == j ? std::sqrt(rest) : rest / above[j];
    }
  }
  return Body{inverse_of(factor), velocity};
}

std::optional<Body> Body::rigid(double mass, const Mat3& inertia, const Vec6& velocity) {
  Mat6 matrix{};
  for (int i = 0; i < 3; ++i) {
    matrix[7 * i] = mass;
    for (int j = 0; j < 3; ++j) matrix[6 * (i + 3) + j + 3] = inertia[3 * i + j];
  }
  return with_mass(matrix, velocity);
}

Vec6 Body::velocity_after(const Vec6& impulse) const {
  const Vec6 whitened = whiten(impulse);
  Vec6 after = velocity;
  for (int i = 0; i < 6; ++i) {
    for (int j = 0; j <= i; ++j) after[j] += root[i * (i + 1) / 2 + j] * whitened[i];
  }
  return after;
}

Mat3 BlockMatrix::diagonal(std::size_t row) const {
  Mat3 sum{};
  for (std::size_t at = starts[row]; at < starts[row + 1]; ++at) {
    if (columns[at] != row) continue;
    for (int k = 0; k < 9; ++k) sum[k] += blocks[at][k];
  }
  return sum;
}

double ConstraintProblem::diagonal(std::size_t i) const {
  if (has_matrix()) return w.diagonal(i / 3)[4 * (i % 3)];
  const Row& row = rows[i];
  double sum = row.cfm;
  for (const int side : {0, 1}) {
    if (row.body[side] == kWorld) continue;
    const Vec6 whitened = bodies[row.body[side]].whiten(row.jacobian[side]);
    sum += dot(whitened, whitened);
  }
  return sum;
}

double ConstraintProblem::free_velocity(std::size_t i) const {
  if (has_matrix()) return q[i];
  const Row& row = rows[i];
  double sum = 0;
  for (const int side : {0, 1}) {
    if (row.body[side] != kWorld) sum += dot(row.jacobian[side], bodies[row.body[side]].velocity);
  }
  return sum - row.target;
}

}  // namespace darkfield
