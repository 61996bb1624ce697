#include "io/maps/map_files.hpp"

#include <optional>

#include "io/maps/cube.hpp"
#include "io/maps/dx.hpp"
#include "io/maps/mrc.hpp"

namespace darkfield {
namespace {

enum class MapFormat { dx, mrc, map, ccp4, cube };

std::optional<MapFormat> find_map_format(const Path& path) {
  const std::string extension = format_extension(path);
  if (extension == ".dx") return MapFormat::dx;
  if (extension == ".mrc") return MapFormat::mrc;
  if (extension == ".map") return MapFormat::map;
  if (extension == ".ccp4") return MapFormat::ccp4;
  if (extension == ".cube" || extension == ".cub") return MapFormat::cube;
  return std::nullopt;
}

MapFormat map_format_of(const Path& path) {
  if (const auto format = find_map_format(path)) return *format;
  fail("{}: a map's name ends in .dx, .mrc, .map, .ccp4, .cube or .cub, perhaps with .gz",
       path.string());
}

MrcPlacement placement_of(MapFormat format) {
  if (format == MapFormat::map) return MrcPlacement::both;
  return format == MapFormat::ccp4 ? MrcPlacement::start : MrcPlacement::origin;
}

StoredMap read_part(const Path& path, MapPart part) {
  const MapFormat format = map_format_of(path);
  if (format == MapFormat::dx) return read_dx(path, part);
  return format == MapFormat::cube ? read_cube(path, part) : read_mrc(path, part);
}

}  // namespace

bool is_map_file(const Path& path) {
  return find_map_format(path).has_value();
}

bool starts_on_lattice(const Path& name) {
  return placement_of(map_format_of(name)) != MrcPlacement::origin;
}

void check_map_writable(const Path& name, const Grid& grid) {
  const MapFormat format = map_format_of(name);
  if (format != MapFormat::dx && format != MapFormat::cube) {
    make_mrc_header(name, grid, placement_of(format));
  }
}

void write_map(OutputFile& file, const Path& name, const MapView& map) {
  const MapFormat format = map_format_of(name);
  if (format == MapFormat::dx) {
    write_dx(file, map);
  } else if (format == MapFormat::cube) {
    write_cube(file, map);
  } else {
    write_mrc(file, name, map, placement_of(format));
  }
}

StoredMap read_map_header(const Path& path) {
  return read_part(path, MapPart::header);
}

StoredMap read_map(const Path& path) {
  return read_part(path, MapPart::whole);
}

}  // namespace darkfield
