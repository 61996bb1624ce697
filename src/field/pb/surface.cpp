#include "field/pb/surface.hpp"

#include "base/error.hpp"

namespace darkfield::pb {
namespace {

Cubes cells_round(const Layout& layout, double side) {
  Grid cells{layout.molecule.low, {side, side, side}, {}};
  for (int a = 0; a < 3; ++a)
    cells.size[a] = static_cast<std::size_t>(layout.molecule.side(a) / side) + 1;
  return layout.origin.cubes(cells);
}

std::size_t checked(uint total, std::string_view what) {
  if (total > INT_MAX) fail("the atoms have too many {}: do they lie on top of each other?", what);
  return total;
}

}  // namespace

ExcludedSurface::ExcludedSurface(Backend& backend)
    : backend_(backend),
      sum_(backend),
      spheres_(backend),
      cell_starts_(backend),
      neighbour_starts_(backend),
      neighbours_(backend),
      arc_starts_(backend),
      listed_arcs_(backend),
      counts_(backend),
      arcs_(backend) {}

// Only points within the box of the spheres can lie in the solute, so the cells end there.
void ExcludedSurface::build(const Atoms& atoms, double probe, const Layout& layout) {
  constexpr double kSphereCell = 2.5, kArcCell = 1.5;
  shape_ = {cells_round(layout, kSphereCell), cells_round(layout, std::max(kArcCell, probe)),
            static_cast<float>(probe), std::ranges::max(atoms.radii)};
  sort_spheres(atoms, layout);
  if (probe == 0) return;
  list_neighbours();
  bin_arcs(find_arcs());
}

void ExcludedSurface::sort_spheres(const Atoms& atoms, const Layout& layout) {
  unsorted_.reset(atoms.size());
  std::size_t count = 0;
  for (std::size_t i = 0; i < atoms.size(); ++i) {
    if (atoms.radii[i] > 0)
      unsorted_[count++] = layout.origin.relative(atoms.positions[i], atoms.radii[i]);
  }
  sorted_.reset(count);
  const Cubes cells = shape_.sphere_cells;
  sort_.sort(
      count, count_of(size_of(cells)),
      [&](std::size_t i) { return index_in(cells, cell_of(cells, part(unsorted_[i]), 0)); },
      [&](std::size_t /*bucket*/, std::size_t first, std::size_t end) {
        for (std::size_t i = first; i < end; ++i) sorted_[i] = unsorted_[sort_.order()[i]];
      });
  spheres_.upload(sorted_);
  cell_starts_.upload(sort_.starts());
}

void ExcludedSurface::list_neighbours() {
  const std::size_t count = spheres_.size();
  neighbour_starts_.reset(count + 1);
  for (const int lists : {0, 1}) {
    if (lists != 0)
      neighbours_.reset(with_slack(checked(sum_(neighbour_starts_, count), "neighbours")));
    PB_RUN(backend_, pb_neighbours, count, shape_, spheres_, cell_starts_, lists, neighbour_starts_,
           neighbours_);
  }
}

// A protein has about two arcs for each atom. If they do not fit, they are found again.
std::size_t ExcludedSurface::find_arcs() {
  arcs_.grow(4 * spheres_.size() + 64);
  while (true) {
    uint count = 0;
    counts_.upload({&count, 1});
    PB_RUN(backend_, pb_arcs, spheres_.size() * kArcLanes, shape_.probe, spheres_,
           neighbour_starts_, neighbours_, arcs_, arcs_.size(), counts_);
    counts_.download({&count, 1});
    if (count <= arcs_.size()) return count;
    arcs_.reset(with_slack(checked(count, "places for a probe")));
  }
}

void ExcludedSurface::bin_arcs(std::size_t arcs) {
  const std::size_t cells = count_of(size_of(shape_.arc_cells));
  arc_starts_.reset(with_slack(cells + 1));
  counts_.reset(with_slack(cells));
  PB_RUN(backend_, pb_clear, cells, arc_starts_);
  PB_RUN(backend_, pb_clear, cells, counts_);
  PB_RUN(backend_, pb_bin_arcs, arcs, shape_, arcs_, 0, arc_starts_, counts_, listed_arcs_);
  listed_arcs_.reset(with_slack(checked(sum_(arc_starts_, cells), "places for a probe")));
  PB_RUN(backend_, pb_bin_arcs, arcs, shape_, arcs_, 1, counts_, arc_starts_, listed_arcs_);
}

}  // namespace darkfield::pb
