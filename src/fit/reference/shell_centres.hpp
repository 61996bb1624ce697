// Finding the atoms that a potential's points were laid round, from the points alone.
#pragma once

#include <optional>
#include <span>

#include "base/geometry.hpp"

namespace darkfield {

// Merz-Kollman, Connolly and geodesic points lie exactly on spheres round the nuclei. Returns the
// centre of such a sphere that is over 0.1 Å from all `atoms`, if there is one. Points on a
// lattice, on an isodensity surface or at random show no centres. Lengths are in Å.
std::optional<Vec3> shell_centre_without_atom(std::span<const Vec3> atoms,
                                              std::span<const Vec3> points);

}  // namespace darkfield
