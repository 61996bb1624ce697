// Where the solver puts its lattices.
#pragma once

#include "field/pb/problem.hpp"
#include "field/pb/shared_kernels.hpp"

namespace darkfield::pb {

// Coordinates as the kernels have them: from a node near the middle of the molecule.
struct Origin {
  Vec3 point{};

  float4 relative(const Vec3& position, float w = 0) const {
    const Vec3 offset = difference(position, point);
    return {float(offset[0]), float(offset[1]), float(offset[2]), w};
  }
  Cubes cubes(const Grid& grid) const {
    const float4 first = relative(grid.origin, float(grid.spacing[0]));
    return {first.x,           first.y,           first.z,          first.w,
            int(grid.size[0]), int(grid.size[1]), int(grid.size[2])};
  }
};

// The fine lattice closes tightly round the molecule. Its walls take their values from a solve on
// the first wide one, and so on outwards.
struct Layout {
  // Throws an Error if no atom has a radius, or for a lattice of more nodes than can be indexed.
  Layout(const Atoms& atoms, const PbMedium& medium, const PbLattice& lattice);
  Layout() = default;

  double nodes() const;
  double bytes(std::size_t atoms) const;

  Origin origin;
  Box molecule;
  Grid fine;
  std::vector<Grid> wide;
  std::size_t shell = 0;  // the last lattice's layers outside the shell that far targets see
};

}  // namespace darkfield::pb
