// The picture of a potential: a molecule's surface from front and back, and slices of the map.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "base/atoms.hpp"
#include "base/output_file.hpp"
#include "io/maps/grid_axes.hpp"
#include "molecule/surface.hpp"

namespace darkfield {

struct PotentialPicture {
  const Atoms* atoms = nullptr;  // without radii, each is 1.7 Å; with no atoms, only slices
  double probe_radius = kProbeRadius;

  // The map, for the slices.
  Grid grid;
  std::span<const float> values;
  std::string units;

  std::string title;        // UTF-8; cut to fit
  std::string map_caption;  // such as "vacuum, ε = 1"

  // Called once, with at most 120,000 points that lie just outside the surface; never with none.
  std::function<std::vector<float>(std::span<const Vec3>)> surface_potential;
  std::string surface_caption;  // such as "ε = 4r"
  std::string surface_units;

  double surface_range = 10;      // colours run over ± this; 0 fits them to the potentials
  std::vector<Vec3> ions;         // drawn as spheres
  std::string range_advice = {};  // ends the note that asks for a larger surface_range
  MapPeriod period = {};          // of the map
};

// Writes a PNG of 1800 x 1400 pixels, or 1800 x 630 without atoms, whose bytes do not depend on the
// number of threads.
void write_potential_picture(OutputFile& file, PotentialPicture picture);

}  // namespace darkfield
