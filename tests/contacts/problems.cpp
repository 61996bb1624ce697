#include "contacts/problems.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

namespace darkfield::test {
namespace {

class Maker {
 public:
  // Each mass matrix is a diagonal plus x xᵀ, which Sherman-Morrison inverts.
  Maker(unsigned seed, int bodies, bool hub) : random_(seed), hub_(hub) {
    for (int b = 0; b < bodies; ++b) {
      Vec6 diagonal, x = vector();
      double denominator = 1;
      for (int i = 0; i < 6; ++i) {
        diagonal[i] = between(0.5, 2) * (hub && b == 0 ? 30 : 1);
        denominator += x[i] * x[i] / diagonal[i];
      }
      Mat6 mass, inverse;
      for (int i = 0; i < 6; ++i) {
        for (int j = 0; j < 6; ++j) {
          mass[6 * i + j] = (i == j ? diagonal[i] : 0) + x[i] * x[j];
          inverse[6 * i + j] = (i == j ? 1 / diagonal[i] : 0) -
                               x[i] * x[j] / (diagonal[i] * diagonal[j] * denominator);
        }
      }
      made_.problem.bodies.push_back(Body::with_mass(mass, vector()).value());
      inverses_.push_back(inverse);
    }
  }

  double between(double low, double high) {
    return std::uniform_real_distribution(low, high)(random_);
  }
  int below(std::size_t count) { return static_cast<int>(random_() % count); }
  ConstraintProblem& problem() { return made_.problem; }

  std::array<std::int32_t, 2> pair() {
    std::array<std::int32_t, 2> pair{};
    while (pair[0] == pair[1]) {
      for (std::int32_t& body : pair) body = below(inverses_.size() + 1) - 1;
      if (hub_ && below(10) > 0) pair[below(2)] = 0;
    }
    return pair;
  }

  Row& add_row(const std::array<std::int32_t, 2>& pair) {
    return made_.problem.rows.emplace_back(Row{pair, {vector(), vector()}});
  }

  DenseProblem finish() {
    for (const Row& row : problem().rows) {
      std::vector<Vec6> response(inverses_.size());
      made_.q.push_back(-row.target);
      for (const int side : {0, 1}) {
        const int body = row.body[side];
        for (int k = 0; k < 36 && body != kWorld; ++k) {
          response[body][k / 6] += inverses_[body][k] * row.jacobian[side][k % 6];
          if (k < 6) made_.q.back() += row.jacobian[side][k] * problem().bodies[body].velocity[k];
        }
      }
      std::vector<double>& line = made_.a.emplace_back();
      for (const Row& other : problem().rows) {
        line.push_back(&other == &row ? row.cfm : 0);
        for (const int side : {0, 1}) {
          if (other.body[side] == kWorld) continue;
          line.back() += dot(other.jacobian[side], response[other.body[side]]);
        }
      }
    }
    return made_;
  }

 private:
  Vec6 vector() {
    Vec6 values;
    for (double& value : values) value = between(-1, 1);
    return values;
  }

  std::mt19937 random_;
  bool hub_;
  DenseProblem made_;
  std::vector<Mat6> inverses_;
};

}  // namespace

std::vector<double> DenseProblem::velocities(std::span<const double> r) const {
  std::vector<double> u(q.size());
  for (std::size_t i = 0; i < u.size(); ++i) {
    u[i] = std::inner_product(r.begin(), r.end(), a[i].begin(), q[i]);
  }
  return u;
}

void DenseProblem::sweep(std::span<const std::uint32_t> order, double relaxation,
                         std::span<double> r) const {
  for (const std::uint32_t i : order) {
    const Row& row = problem.rows[i];
    double lo = row.lo, hi = row.hi;
    if (row.normal != kNoRow) {
      hi = r[row.normal] == 0 ? 0 : std::abs(row.hi * r[row.normal]);
      lo = -hi;
    }
    const double u = std::inner_product(r.begin(), r.end(), a[i].begin(), q[i]);
    r[i] = std::clamp(r[i] - relaxation * u / a[i][i], lo, hi);
  }
}

ConstraintProblem DenseProblem::as_matrix() const {
  ConstraintProblem stated{
      .form = ConstraintForm::cones_on_matrix, .q = q, .friction = problem.friction};
  for (std::size_t i = 0; i < q.size(); i += 3) {
    for (std::size_t j = 0; j < q.size(); j += 3) {
      if (a[i][j] == 0) continue;
      stated.w.columns.push_back(j / 3);
      Mat3& block = stated.w.blocks.emplace_back();
      for (int k = 0; k < 9; ++k) block[k] = a[i + k / 3][j + k % 3];
    }
    stated.w.starts.push_back(stated.w.blocks.size());
  }
  return stated;
}

DenseProblem random_rows(unsigned seed, int bodies, int rows, bool hub) {
  Maker maker(seed, bodies, hub);
  std::vector<Row>& made = maker.problem().rows;
  std::vector<int> normals;
  while (std::ssize(made) < rows) {
    const auto pair = maker.pair();
    const int kind = maker.below(6), first = static_cast<int>(made.size());
    for (int k = 0; k < (kind == 0 ? 3 : 1) && std::ssize(made) < rows; ++k) {
      Row& row = maker.add_row(pair);
      row.target = maker.between(-1, 1);
      row.cfm = maker.between(0.3, 1);
      if (kind <= 1) row.lo = 0;
      if (kind == 1) normals.push_back(first);
      if (kind == 2) row.hi = (row.lo = maker.between(-0.3, 0)) + 0.3;
      if (kind == 3) row.hi = 0.1;
      if (k > 0) row.normal = first;
      if (kind == 4 && !normals.empty()) row.normal = normals[maker.below(normals.size())];
      if (row.normal != kNoRow) row.hi = maker.between(0, 0.3);
    }
  }
  return maker.finish();
}

DenseProblem random_cones(unsigned seed, int bodies, int contacts, bool hub) {
  Maker maker(seed, bodies, hub);
  maker.problem().form = ConstraintForm::cones_on_bodies;
  for (int c = 0; c < contacts; ++c) {
    const auto pair = maker.pair();
    for (int k = 0; k < 3; ++k) maker.add_row(pair);
    maker.problem().friction.push_back(c % 7 == 6 ? 0 : maker.between(0.1, 0.9));
  }
  return maker.finish();
}

}  // namespace darkfield::test
