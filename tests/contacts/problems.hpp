// Random constraint problems, with the dense float64 matrix that the solver never forms.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "contacts/constraints.hpp"

namespace darkfield::test {

struct DenseProblem {
  ConstraintProblem problem;
  std::vector<std::vector<double>> a;  // u = a r + q
  std::vector<double> q;

  std::vector<double> velocities(std::span<const double> r) const;
  // One plain Gauss-Seidel sweep of the bounded rows in `order`.
  void sweep(std::span<const std::uint32_t> order, double relaxation, std::span<double> r) const;
  // The same contacts, stated by their matrix.
  ConstraintProblem as_matrix() const;
};

// Rows with every kind of bound. Some are contacts of three in a run, and some have a friction
// index that points anywhere. With `hub`, body 0 is in most of them.
DenseProblem random_rows(unsigned seed, int bodies, int rows, bool hub = false);
DenseProblem random_cones(unsigned seed, int bodies, int contacts, bool hub = false);

}  // namespace darkfield::test
