// Gaussian cube files: a grid in Bohr, a list of atoms, and values with z fastest.
#pragma once

#include "base/output_file.hpp"
#include "io/maps/map.hpp"

namespace darkfield {

// The values stay in `map.units`, which the first comment names.
void write_cube(OutputFile& file, const MapView& map);

// Takes one value a point.
StoredMap read_cube(const Path& path, MapPart part);

}  // namespace darkfield
