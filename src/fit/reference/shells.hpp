// Choosing the points of a map that lie outside a molecule.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/geometry.hpp"

namespace darkfield {

struct Shells {
  std::vector<double> scales{1.4, 1.6, 1.8, 2.0};  // of the atoms' radii, increasing
  double density = 1;                              // points per Å² of each shell
  bool whole_map = false;                          // every point outside the first shell
};

// In Å: Merz and Kollman's where they give one, and otherwise van der Waals's.
double shell_radius(std::uint8_t element);

struct ShellSample {
  std::vector<std::size_t> points;  // flat indices of the grid, in order
  double missing = 0;               // the share of the shells that is off the grid
};

// Spreads points evenly over each shell, and takes the grid point nearest to each, so that no value
// is interpolated. A restraint then weighs as much as with a quantum program's own points.
ShellSample sample_shells(const Grid& grid, std::span<const std::uint8_t> elements,
                          std::span<const Vec3> positions, const Shells& shells);

}  // namespace darkfield
