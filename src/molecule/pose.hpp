// Rigid-body transforms of a molecule: its viewing frame, and least-squares superposition.
#pragma once

#include <array>
#include <cmath>
#include <span>

#include "base/geometry.hpp"

namespace darkfield {

// A zero vector stays zero.
inline Vec3 normalised(const Vec3& a) {
  return moved({}, a, 1 / std::sqrt(dot(a, a) + 1e-30));
}

// A right-handed frame: in posed coordinates x runs to the right, y up, and z toward the viewer.
struct Pose {
  Vec3 centre{};
  std::array<Vec3, 3> axes{{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};

  Vec3 posed(const Vec3& world) const {
    const Vec3 offset = moved(world, centre, -1);
    return {dot(offset, axes[0]), dot(offset, axes[1]), dot(offset, axes[2])};
  }
  Vec3 world(const Vec3& posed) const {
    return moved(moved(moved(centre, axes[0], posed[0]), axes[1], posed[1]), axes[2], posed[2]);
  }
};

// Centred on the mean of `points`, with their longest principal axis across and their shortest in
// depth. The first two axes each point toward the positive end of the nearest world axis.
Pose principal_pose(std::span<const Vec3> points);

// Kabsch superposition: the pose, without reflection, in which `points` have the least RMSD from
// `reference`. If they do not determine the rotation (one, two, or collinear), it is the smallest.
Pose superposition(std::span<const Vec3> points, std::span<const Vec3> reference);

}  // namespace darkfield
