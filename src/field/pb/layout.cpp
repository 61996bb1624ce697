#include "field/pb/layout.hpp"

#include "base/error.hpp"
#include "field/pb/multigrid.hpp"

namespace darkfield {

Box box_of_spheres(const Atoms& atoms) {
  Box box;
  for (std::size_t i = 0; i < atoms.radii.size(); ++i) {
    if (atoms.radii[i] <= 0) continue;
    box.include(Box{moved(atoms.positions[i], {1, 1, 1}, -atoms.radii[i]),
                    moved(atoms.positions[i], {1, 1, 1}, atoms.radii[i])});
  }
  return box;
}

namespace pb {
namespace {

// The nodes of the lattice through `node` that reach `margin` past a box.
Grid lattice_round(const Box& box, const Vec3& node, double spacing, double margin) {
  constexpr double kMostNodes = 1.5e9;  // with their padding and coarser levels, under 2^31
  Grid grid{{}, {spacing, spacing, spacing}, {}};
  Vec3 size{};
  for (int a = 0; a < 3; ++a) {
    const double first = std::floor((box.low[a] - margin - node[a]) / spacing + 1e-6);
    size[a] = std::ceil((box.high[a] + margin - node[a]) / spacing - 1e-6) - first + 1;
    grid.origin[a] = node[a] + first * spacing;
  }
  if (!(size[0] * size[1] * size[2] <= kMostNodes)) {
    fail(
        "the atoms span {:.0f} x {:.0f} x {:.0f} Å, which at a spacing of {:g} Å is more than the "
        "{:.0f} nodes that a Poisson-Boltzmann grid may have",
        box.side(0), box.side(1), box.side(2), spacing, kMostNodes);
  }
  for (int a = 0; a < 3; ++a) grid.size[a] = static_cast<std::size_t>(size[a]);
  return grid;
}

}  // namespace

Layout::Layout(const Atoms& atoms, const PbMedium& medium, const PbLattice& lattice)
    : molecule(box_of_spheres(atoms)) {
  if (molecule == Box{}) fail("no atom has a radius, so there is no solute");
  molecule.include(lattice.covers);
  const double spacing = lattice.spacing,
               coarsest = std::max(std::min(3 * spacing, 1.5), 2 * spacing);
  for (int a = 0; a < 3; ++a) {
    const double middle = (molecule.low[a] + molecule.high[a]) / 2;
    origin.point[a] = lattice.node[a] + std::round((middle - lattice.node[a]) / spacing) * spacing;
  }
  // No wide cell that holds a node of the fine walls has a corner in the solute.
  const double margin = std::max(4.0, 1.8 * coarsest);
  fine = lattice_round(molecule, origin.point, spacing, margin);

  // A few Debye lengths, but where those are long the walls' own values are good nearer in.
  const double longest = std::max({molecule.side(0), molecule.side(1), molecule.side(2)});
  const double screened = medium.kappa() > 0 ? 2.5 / medium.kappa() : Box::kInfinity;
  const double furthest = std::max(longest / 2, medium.nonlinear ? 100.0 : 30.0);
  const double more = std::max(std::clamp(screened, 20.0, furthest), 8 * coarsest);
  const double reach = margin + std::max(medium.ion_radius - 2, 0.0) + more;
  // The wide lattice's error is that of the molecule's size in spacings, so a small one gets a
  // finer.
  constexpr double kCheapNodes = 3e5;
  const double cheap = std::cbrt((molecule.side(0) + 2 * reach) * (molecule.side(1) + 2 * reach) *
                                 (molecule.side(2) + 2 * reach) / kCheapNodes);
  const double wide_spacing = std::clamp(cheap, 1.5 * spacing, coarsest);
  wide = lattice_round(molecule, origin.point, wide_spacing, reach);
  // Outside the shell the equation must be as good as linear.
  shell = static_cast<std::size_t>((medium.nonlinear ? more / 2 : more - 2) / wide_spacing);
}

// A node has its kind, its mark, V twice and w. An atom has about 80 neighbours and 25 cuts.
double Layout::bytes(std::size_t atoms) const {
  const auto nodes = static_cast<double>(fine.count()),
             wide_nodes = static_cast<double>(wide.count());
  const double cuts = 25 * 0.25 / (fine.spacing[0] * fine.spacing[0]);
  return 1.1 * Multigrid::kBytesPerNode * std::max(nodes, wide_nodes) + 17 * (nodes + wide_nodes) +
         static_cast<double>(atoms) * (900 + 48 * cuts);
}

}  // namespace pb
}  // namespace darkfield
