// MRC2014 and CCP4 maps.
#pragma once

#include "base/output_file.hpp"
#include "io/maps/map.hpp"
#include "io/maps/mrc_header.hpp"

namespace darkfield {

// Writes float32 with x fastest. `name` is for messages.
void write_mrc(OutputFile& file, const Path& name, const MapView& map, MrcPlacement placement);

// Takes any order of axes, either byte order, and modes 0, 1, 2, 6 and 12.
StoredMap read_mrc(const Path& path, MapPart part);

}  // namespace darkfield
