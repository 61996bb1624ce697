// Charges that lie outside the surface, or too near it for the lattice.
#pragma once

#include "field/pb/problem.hpp"

namespace darkfield::pb {

// Throws an Error that names the first charge outside the box of the spheres.
void refuse_charges_beyond(const PbProblem& problem, const Box& spheres);

// Estimates the error that shallow charges bring into the energy, against the size of its shares.
class ShallowCharges {
 public:
  // Throws an Error that names the first charge whose depth is negative.
  ShallowCharges(const PbProblem& problem, std::span<const float> depths, double spacing,
                 std::span<const double> shares);

  bool call_for_refining() const { return error_ > 0.005; }
  // PbSolution::doubt. Throws an Error if the energy would be of no use.
  std::string doubt() const;

 private:
  const PbProblem& problem_;
  double spacing_;
  double error_ = 0;
  std::size_t worst_ = 0;
  double worst_depth_ = 0;
};

}  // namespace darkfield::pb
