// Light on a surface.
#pragma once

#include "molecule/surface.hpp"
#include "picture/canvas.hpp"

namespace darkfield {

// Ambient occlusion: the share of the sky, from 0 to 1, that is seen from a point of `surface`.
float openness(const Surface& surface, const Vec3& point, const Vec3& normal);

// `colour` under a lamp at the viewer's upper left. In `normal`, z points at the viewer.
Colour lit(const Colour& colour, const Vec3& normal, float openness);

}  // namespace darkfield
