// The potential and the charge density of Gaussian charges, averaged over parallel planes.
#pragma once

#include <cstddef>
#include <span>

namespace darkfield {

// Plane i lies at a height of (i - count / 2) length / count.
struct Planes {
  std::size_t count;  // even
  double length;      // Å
  double area;        // of the cell's face, in Å²
  double smearing;    // Å
  // With a period of `length`, a background that cancels any net charge, and a mean potential of
  // zero. Otherwise a sheet of charge gives -2π|z| times its density.
  bool periodic;

  double step() const { return length / static_cast<double>(count); }
  // How many nodes of the finer mesh there are to a plane.
  std::size_t refinement() const;
};

// For charges at `heights`, the potential in e/Å and the density in e/Å³ on each plane.
void plane_means(const Planes& planes, std::span<const double> heights,
                 std::span<const double> charges, std::span<double> potential,
                 std::span<double> density);

}  // namespace darkfield
