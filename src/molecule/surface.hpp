// A molecule's solvent-excluded surface, as a signed distance on a grid of bounded size.
#pragma once

#include <vector>

#include "base/atoms.hpp"
#include "molecule/pose.hpp"

namespace darkfield {

inline constexpr double kProbeRadius = 1.4;  // Å

// All coordinates are in the frame of `pose()`. If a molecule is so large that its atoms would fall
// between grid points, the atoms and the probe are enlarged to match.
class Surface {
 public:
  // `atoms` is not empty.
  explicit Surface(const Atoms& atoms, double probe_radius = kProbeRadius);

  const Pose& pose() const { return pose_; }
  const Grid& grid() const { return grid_; }
  double voxel() const { return grid_.spacing[0]; }
  // A tight bounding box of the surface.
  const Box& box() const { return box_; }

  // Negative inside. A true distance in Å only within a voxel or two of the surface.
  float at(const Size3& index) const { return field_[flatten(index, grid_.size)]; }
  // Trilinear interpolation; positive beyond the grid.
  float distance(const Vec3& point) const;
  // The value at the nearest grid point, which is faster.
  float rough_distance(const Vec3& point) const;
  // Points outward.
  Vec3 normal(const Vec3& point) const;

 private:
  Pose pose_;
  Box box_;
  Grid grid_;
  std::vector<float> field_;
};

}  // namespace darkfield
