#include "io/maps/map_files.hpp"

#include "base/text.hpp"
#include "io/maps/map_formats.hpp"
#include "io/maps/mrc_header.hpp"

namespace darkfield {
namespace {

constexpr std::string_view kMrcExtensions = ".mrc .map .ccp4";

std::string map_extension(const Path& path) {
  if (is_map_file(path)) return format_extension(path);
  fail("{}: a map's name ends in .dx, .mrc, .map, .ccp4, .cube or .cub, perhaps with .gz",
       path.string());
}

StoredMap read_part(const Path& path, MapPart part) {
  const std::string extension = map_extension(path);
  const auto read_text = extension == ".dx" ? read_dx : read_cube;
  StoredMap map = (is_among(extension, kMrcExtensions) ? read_mrc : read_text)(path, part);
  const MapPeriod& period = map.period;
  if (period.edges.size() == 1 || (!period.edges.empty() && !period.cell().is_solid()))
    fail("{}: the periods that its comments state do not make a cell", path.string());
  return map;
}

}  // namespace

bool is_map_file(const Path& path) {
  return is_among(format_extension(path), kMapExtensions);
}

bool starts_on_lattice(const Path& name) {
  return is_among(map_extension(name), ".map .ccp4");
}

// DX can state any steps, but PyMOL misplaces skewed ones, and GridDataFormats silently keeps only
// their diagonal. MRC states lengths and angles.
bool holds_axes(const Path& name, const Grid& grid) {
  const std::string extension = map_extension(name);
  if (extension == ".dx") return grid.is_axis_aligned();
  return !is_among(extension, kMrcExtensions) || has_standard_orientation(grid.axes);
}

// GridDataFormats refuses a skewed MRC.
bool shows_axes(const Path& name, const Grid& grid) {
  return is_among(map_extension(name), kMrcExtensions) ? grid.is_axis_aligned()
                                                       : holds_axes(name, grid);
}

bool warn_of_axes(const Path& name, const Grid& grid, Observer& observer) {
  if (holds_axes(name, grid)) return false;
  observer.warn(name.string() +
                ": PyMOL and GridDataFormats put a skewed DX map in the wrong place; PyMOL reads a "
                "skewed .mrc or .cube");
  return true;
}

void check_map_writable(const Path& name, const Grid& grid) {
  if (is_among(map_extension(name), kMrcExtensions)) make_mrc_header(name, grid);
}

void write_map(OutputFile& file, const Path& name, const MapView& map) {
  const std::string extension = map_extension(name);
  if (is_among(extension, kMrcExtensions)) return write_mrc(file, name, map);
  return extension == ".dx" ? write_dx(file, map) : write_cube(file, map);
}

StoredMap read_map_header(const Path& path) {
  return read_part(path, MapPart::header);
}

StoredMap read_map(const Path& path) {
  return read_part(path, MapPart::whole);
}

}  // namespace darkfield
