// OpenDX maps, written in the form that APBS uses.
#pragma once

#include "base/output_file.hpp"
#include "io/maps/map.hpp"

namespace darkfield {

void write_dx(OutputFile& file, const MapView& map);

// Takes one scalar field on a regular grid, as text.
StoredMap read_dx(const Path& path, MapPart part);

}  // namespace darkfield
