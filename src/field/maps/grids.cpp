#include "field/maps/grids.hpp"

#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "base/limits.hpp"
#include "base/readable.hpp"

namespace darkfield {
namespace {

// The fraction at which the box `edges` starts along each edge, from `corner`. GROMACS and LAMMPS
// keep atoms in the cell that starts at the corner, NAMD and CHARMM in the one centred on it, and
// others anywhere; the first of these that holds about as many atoms as any is taken.
Vec3 start_that_holds(std::span<const Vec3> atoms, const Cell& box, const Vec3& corner,
                      std::size_t periodic_axes) {
  constexpr std::size_t kSample = 20'000;
  constexpr double kAboutAsMany = 0.95, kRounding = 1e-6;
  const Matrix3 reciprocal = box.reciprocal();
  const std::size_t stride = atoms.size() / kSample + 1;
  std::vector<Vec3> fractions;
  for (std::size_t i = 0; i < atoms.size(); i += stride)
    fractions.push_back(times(reciprocal, difference(atoms[i], corner)));
  std::array<Vec3, 3> starts{{{0, 0, 0}, {-0.5, -0.5, -0.5}, {-0.5, -0.5, -0.5}}};
  for (const Vec3& fraction : fractions)
    starts[2] = moved(starts[2], fraction, 1 / static_cast<double>(fractions.size()));
  const auto held = [&](const Vec3& start) -> double {
    return std::ranges::count_if(fractions, [&](const Vec3& fraction) {
      for (std::size_t a = 0; a < periodic_axes; ++a) {
        if (std::abs(fraction[a] - start[a] - 0.5) > 0.5 + kRounding) return false;
      }
      return true;
    });
  };
  const Vec3 counts{held(starts[0]), held(starts[1]), held(starts[2])};
  const double enough = kAboutAsMany * std::ranges::max(counts);
  return starts.at(std::ranges::find_if(counts, [&](double n) { return n >= enough; }) -
                   counts.begin());
}

std::size_t points_over(double length, double spacing) {
  // A cell in single precision is still a whole number of steps.
  const double count = std::max(std::ceil(length / spacing * (1 - 1e-6)), 1.0);
  if (count > limits::kGridSide) {
    fail("the cell has more than {} along an edge; use a larger spacing",
         counted(limits::kGridSide, "point"));
  }
  return static_cast<std::size_t>(count);
}

// The axis-aligned box round a grid and the step that follows its last point, about the same
// centre.
Grid axis_aligned_round(const Grid& skewed, const CellCover& cover) {
  Grid closed = skewed;
  for (std::size_t& side : closed.size) ++side;
  const Box box = closed.box();
  Grid grid{{}, cover.spacing, {}};
  for (int a = 0; a < 3; ++a) {
    // Two points more than it has steps, so that it still covers once it is on the lattice.
    grid.size[a] = cover.size ? (*cover.size)[a] : points_over(box.side(a), grid.spacing[a]) + 2;
    if (cover.size) grid.spacing[a] = box.side(a) / std::max<double>(grid.size[a] - 2.0, 1);
  }
  return on_lattice(centred_grid(box, grid.size, grid.spacing));
}

}  // namespace

Grid grid_over_cell(const MapPeriod& period, const CellCover& cover, std::span<const Vec3> atoms) {
  Cell box = period.cell();
  const bool has_brick = has_standard_orientation(box.edges);
  if (cover.axis_aligned && has_brick) {
    for (int a = 0; a < 3; ++a) box.edges[a] = moved({}, kIdentity[a], box.edges[a][a]);
  }
  const std::size_t periodic_axes = period.edges.size();
  Vec3 start = start_that_holds(atoms, box, period.corner, periodic_axes);
  Matrix3 steps;
  Size3 size;
  for (std::size_t a = 0; a < periodic_axes; ++a) {
    size[a] = cover.size ? (*cover.size)[a] : points_over(box.lengths()[a], cover.spacing[a]);
    const auto count = static_cast<double>(size[a]);
    for (int x = 0; x < 3; ++x) steps[a][x] = box.edges[a][x] / count;
    start[a] = std::round(start[a] * count);
  }
  if (periodic_axes == 2) {
    const Vec3& normal = box.edges[2];
    const double step = cover.spacing[2];
    Box heights;
    for (const Vec3& atom : atoms) heights.include(Vec3{dot(atom, normal) / step});
    const double low = heights.low[0], high = heights.high[0], margin = cover.margin / step;
    start[2] = cover.size ? std::round((low + high + 1 - static_cast<double>((*cover.size)[2])) / 2)
                          : std::floor(low - margin);
    size[2] = cover.size ? (*cover.size)[2] : points_over(high + margin - start[2], 1) + 1;
    start[2] -= dot(period.corner, normal) / step;
    steps[2] = moved({}, normal, step);
  }
  const Grid grid = grid_of_steps(moved(period.corner, times(start, steps), 1), steps, size);
  return cover.axis_aligned && !has_brick ? axis_aligned_round(grid, cover) : grid;
}

Vec3 at_same_fractions(const Vec3& point, const MapPeriod& from, const MapPeriod& to) {
  const Vec3 fractions = times(from.cell().reciprocal(), difference(point, from.corner));
  const Vec3 there = moved(to.corner, times(fractions, to.cell().edges), 1);
  if (to.edges.size() == 3) return there;
  const Vec3 normal = to.cell().edges[2];
  return moved(there, normal, dot(from.corner, from.cell().edges[2]) - dot(to.corner, normal));
}

Grid at_same_fractions(const Grid& grid, const MapPeriod& from, const MapPeriod& to) {
  if (from.edges == to.edges && from.corner == to.corner) return grid;
  Matrix3 steps = steps_of(grid);
  for (Vec3& step : steps) step = times(times(from.cell().reciprocal(), step), to.cell().edges);
  return grid_of_steps(at_same_fractions(grid.origin, from, to), steps, grid.size);
}

Grid on_lattice(Grid grid) {
  Vec3 steps = times(index_matrix(grid), grid.origin);
  for (double& count : steps) count = std::round(count);
  grid.origin = times(steps, steps_of(grid));
  return grid;
}

bool is_same_grid(const Grid& a, const Grid& b) {
  if (a.size != b.size) return false;
  const double slack = std::pow(0.01 * std::ranges::min(a.spacing), 2);
  return std::ranges::equal(a.corners(), b.corners(), [&](const Vec3& p, const Vec3& q) {
    return distance_squared(p, q) <= slack;
  });
}

std::string grid_text(const Grid& grid) {
  const auto& [origin, spacing, size, axes] = grid;
  std::string step = fmt::format("{:g}", spacing[0]);
  if (const std::string others = fmt::format(" x {:g} x {:g}", spacing[1], spacing[2]);
      others != fmt::format(" x {0} x {0}", step))
    step += others;
  std::string text = fmt::format("{} at {} Å, from ({:.3f}, {:.3f}, {:.3f})", readable_size(size),
                                 step, origin[0], origin[1], origin[2]);
  if (grid.is_axis_aligned()) return text;
  const auto [alpha, beta, gamma] = Cell{axes}.degrees();
  return text + fmt::format(", with axes at {:.4g}°, {:.4g}° and {:.4g}°", alpha, beta, gamma);
}

Json grid_json(const Grid& grid, bool is_periodic) {
  Json json{{"origin", grid.origin}, {"spacing", grid.spacing}, {"size", grid.size}};
  if (is_periodic || !grid.is_axis_aligned()) json["axes"] = grid.axes;
  return json;
}

}  // namespace darkfield
