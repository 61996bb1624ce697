// Maps in any format, chosen by the file's extension.
#pragma once

#include <span>
#include <string>

#include "base/atoms.hpp"
#include "base/memory.hpp"
#include "base/observer.hpp"
#include "base/output_file.hpp"
#include "io/maps/grid_axes.hpp"

namespace darkfield {

// Values on a grid, z fastest, to be written.
struct MapView {
  Grid grid;
  std::span<const float> values;
  std::string title;             // one line of ASCII, such as "electrostatic potential"
  std::string units;             // a name from kPotentialUnits
  const Atoms* atoms = nullptr;  // for the formats that list them
  double temperature = 0;        // K, stated with kT/e unless it is 0
  MapPeriod period = {};
};

// Values on a grid, z fastest, as read.
struct StoredMap {
  Grid grid;
  HostArray<float> values;
  std::string units;         // a name from kPotentialUnits if the file states one, or empty
  std::vector<Vec3> nuclei;  // Å, for the formats that list them
  std::vector<std::uint8_t> elements;
  std::string usual_units;     // the format's conventional units, if any
  double temperature = 0;      // K, if the file states that of its kT/e
  std::string other_quantity;  // what a cube holds if that is no potential, such as "a density"
  MapPeriod period;            // if the file states one
};

inline constexpr std::string_view kMapExtensions = ".dx .mrc .map .ccp4 .cube .cub";

// True for those extensions, in any case, each also with .gz.
bool is_map_file(const Path& path);

// Whether the format needs an origin that is a whole number of voxels from zero.
bool starts_on_lattice(const Path& name);

// Whether every viewer of this format opens a grid with these axes, in its right place.
bool shows_axes(const Path& name, const Grid& grid);
// Whether none that opens it puts it in a wrong place.
bool holds_axes(const Path& name, const Grid& grid);
// Warns if one does, and returns whether it has.
bool warn_of_axes(const Path& name, const Grid& grid, Observer& observer);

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
