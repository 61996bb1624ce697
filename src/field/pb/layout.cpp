#include "field/pb/layout.hpp"

#include <utility>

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

// How far out the last walls must stand for their rough values to do no harm: a few Debye lengths,
// or so far that the molecule is a point. Without salt they are good nearer in.
double reach_needed(const PbMedium& medium, double longest) {
  constexpr double kLeast = 20, kMost = 1e5;  // Å
  if (medium.kappa() == 0) return std::max(longest / 2, 30.0);
  if (medium.nonlinear) return std::clamp(4 / medium.kappa(), kLeast, kMost);
  return std::clamp(2.5 / medium.kappa(), kLeast, std::max(4 * longest, 30.0));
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

  // Each wide lattice reaches up to three times as far as the last, in about as many nodes.
  const double longest = std::max({molecule.side(0), molecule.side(1), molecule.side(2)});
  const double wanted = std::max(reach_needed(medium, longest), 8 * coarsest);
  const double start = margin + std::max(medium.ion_radius - 2, 0.0);
  const auto mean_side = [&](double reach) {
    const double more = 2 * (start + reach);
    return std::cbrt((molecule.side(0) + more) * (molecule.side(1) + more) *
                     (molecule.side(2) + more));
  };
  const double near = std::max({longest / 2, medium.nonlinear ? 60.0 : 30.0, 8 * coarsest});
  double inner = 0, reach = wanted < 1.3 * near ? wanted : near;
  // The error is that of the molecule's size in spacings, so a small one gets a finer lattice.
  constexpr double kCheapSide = 67;  // nodes
  double wide_spacing = std::clamp(mean_side(reach) / kCheapSide, 1.5 * spacing, coarsest);
  while (true) {
    wide.push_back(lattice_round(molecule, origin.point, wide_spacing, start + reach));
    if (reach >= wanted) break;
    inner = std::exchange(reach, std::clamp(wanted, 2 * reach, 3 * reach));
    wide_spacing = std::max(wide_spacing * mean_side(reach) / mean_side(inner), inner / 24);
  }
  // The shell lies outside the inner lattices, and where the equation is as good as linear.
  const double outside = std::min(reach - inner - 2, medium.nonlinear ? reach / 2 : reach);
  shell = std::max<std::size_t>(static_cast<std::size_t>(outside / wide_spacing), 4);
}

double Layout::nodes() const {
  auto count = static_cast<double>(fine.count());
  for (const Grid& grid : wide) count += static_cast<double>(grid.count());
  return count;
}

// A node has its kind, its mark, V twice and w. An atom has about 80 neighbours and 25 cuts.
double Layout::bytes(std::size_t atoms) const {
  const auto largest = static_cast<double>(std::max(fine.count(), wide[0].count()));
  const double cuts = 25 * 0.25 / (fine.spacing[0] * fine.spacing[0]);
  return 1.1 * Multigrid::kBytesPerNode * largest + 17 * nodes() +
         static_cast<double>(atoms) * (900 + 48 * cuts);
}

}  // namespace pb
}  // namespace darkfield
