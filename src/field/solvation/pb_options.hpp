// The keys of [pb], and the problem that they describe.
#pragma once

#include <optional>
#include <string>

#include "config/options.hpp"
#include "field/pb/problem.hpp"
#include "field/solvation/radii.hpp"

namespace darkfield {

struct PbOptions {
  PbMedium medium;
  PotentialUnit unit = kPotentialUnits[0];
  std::optional<double> spacing;  // the solver's, if it is given
  RadiiChoice radii;
  std::string binding;  // a selection, or empty
  bool extrapolate = false;
  double tolerance = 1e-5;
  int max_iterations = 200;
  double surface_range = 5;  // in `unit`

  // From kT/e to `unit`.
  double scale() const;
  // For a map on `grid`, or for none.
  PbLattice lattice(const std::optional<Grid>& grid) const;
  PbProblem problem(const Atoms& atoms, const std::optional<Grid>& grid) const {
    return {atoms, medium, lattice(grid), tolerance, max_iterations};
  }
};

OptionTable pb_options();
PbOptions read_pb_options(const Options& options);

// Such as "ε = 2 in 78.54, 0.15 M salt".
std::string describe_pb_medium(const PbMedium& medium);

}  // namespace darkfield
