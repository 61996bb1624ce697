// Grids that cover periodic cells, follow them as they change, and are compared and described.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "io/maps/grid_axes.hpp"
#include "job/report.hpp"

namespace darkfield {

// What a grid over a cell is to be like.
struct CellCover {
  Vec3 spacing;               // at most; along a slab's normal, exactly
  std::optional<Size3> size;  // in place of the spacing along the edges, and of the margin
  double margin = 0;          // beyond the atoms, along a slab's normal
  bool axis_aligned = false;  // along x, y and z, and not along the edges
};

// A grid that holds an image of every place, and lies where it holds the most of `atoms`, a whole
// number of steps from the cell's corner.
//
// Along the edges it is one cell, with no face repeated. So is the axis-aligned grid of a cell in
// the standard orientation: the brick of sides a_x, b_y and c_z, which the same edges stack to fill
// space. For any other cell, the axis-aligned grid is as large as the cell's bounding box.
Grid grid_over_cell(const MapPeriod& period, const CellCover& cover, std::span<const Vec3> atoms);

// The place that has in the cell `to` the fractions that `point` has in `from`, and the grid whose
// points all do. Along a slab's normal nothing moves.
Vec3 at_same_fractions(const Vec3& point, const MapPeriod& from, const MapPeriod& to);
Grid at_same_fractions(const Grid& grid, const MapPeriod& from, const MapPeriod& to);

// Moved by up to half a step along each axis, to start a whole number of steps from zero.
Grid on_lattice(Grid grid);

// To within the rounding of a map file's header.
bool is_same_grid(const Grid& a, const Grid& b);

// "81 x 82 x 63 at 0.5 Å, from (0.000, 0.000, 0.000)", with the angles if it is skewed.
std::string grid_text(const Grid& grid);
// Has `axes` unless the grid is axis-aligned and not periodic.
Json grid_json(const Grid& grid, bool is_periodic);

}  // namespace darkfield
