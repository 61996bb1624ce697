// The places that are too near to atoms, or to their periodic images, for an ion.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "io/maps/grid_axes.hpp"

namespace darkfield {

// The images of `points` that may be the nearest to a place in the grid, and within `reach` of it.
std::vector<Vec3> images_near(std::span<const Vec3> points, const Grid& grid,
                              const MapPeriod& period, double reach);

// Sets 1 at the points closer than `distance` to one of `positions`.
void block_near(std::span<const Vec3> positions, const Grid& grid, const MapPeriod& period,
                double distance, std::span<std::uint8_t> blocked);

// The radius to block round an ion. It is shrunk so that a point at exactly `ion_distance` stays
// free despite rounding, but never so small that the ion's own point does.
double exclusion_radius(const Grid& grid, double ion_distance);

}  // namespace darkfield
