// Maps in any format, chosen by the file's extension.
#pragma once

#include "base/output_file.hpp"
#include "io/maps/map.hpp"

namespace darkfield {

// True for .dx, .mrc, .map, .ccp4, .cube and .cub, in any case, each also with .gz.
bool is_map_file(const Path& path);

// Whether the format needs an origin that is a whole number of voxels from zero.
bool starts_on_lattice(const Path& name);

// Throws the Error that `write_map` would if the format cannot describe `grid`. Touches no file.
void check_map_writable(const Path& name, const Grid& grid);

void write_map(OutputFile& file, const Path& name, const MapView& map);

// All but the values and the atoms.
StoredMap read_map_header(const Path& path);
inline Grid read_map_grid(const Path& path) {
  return read_map_header(path).grid;
}

StoredMap read_map(const Path& path);

}  // namespace darkfield
