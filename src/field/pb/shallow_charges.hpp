// Charges that lie outside the surface, or too near it for the lattice.
#pragma once

#include "field/pb/problem.hpp"

namespace darkfield::pb {

// Throws an Error that names the first charge outside the box of the spheres.
void refuse_charges_beyond(const Atoms& atoms, const Box& spheres);

// Estimates the error that shallow charges bring into the energy, against the size of its shares.
class ShallowCharges {
 public:
  // Throws an Error that names the first charge whose depth is negative.
  ShallowCharges(const Atoms& atoms, std::span<const float> depths, const PbMedium& medium,
                 double spacing, std::span<const double> shares);

  bool call_for_refining() const { return error_ > 0.005; }
  void refuse_if_unresolved() const;

 private:
  const Atoms& atoms_;
  double spacing_;
  double error_ = 0;
  std::size_t worst_ = 0;
  double worst_depth_ = 0;
};

}  // namespace darkfield::pb
