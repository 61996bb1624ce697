// add=: a stored map that is added to the potential.
#include "field/coulomb/coulomb_options.hpp"
#include "field/maps/grids.hpp"
#include "field/maps/stored_units.hpp"
#include "io/maps/map_files.hpp"

namespace darkfield {
namespace {

void check_same_grid(const Path& path, const Grid& other, const Grid& grid) {
  if (is_same_grid(other, grid)) return;
  fail("{}: the map has {}, but the grid has {}; add like={} to use the map's", path.string(),
       grid_text(other), grid_text(grid), path.string());
}

double addend_factor(const AddendFile& file, const StoredMap& map, const Field& field) {
  check_same_grid(file.path, map.grid, field.where.targets.grid.value());
  return conversion_factor(file.path, map, file.units, "add_units", field.unit, field.temperature);
}

}  // namespace

AddendFile plan_addend(const Options& options, Field& field) {
  const bool has_units = options.given("add_units");
  if (!options.given("add")) {
    if (has_units) options.place("add_units").fail("add_units needs add=MAP");
    return {};
  }
  if (!field.where.targets.grid)
    options.place("add").fail(
        "add needs a [grid], not [points]; darkfield run map gives a map's own values at points");
  field.has_addend = true;
  AddendFile file{
      options.file("add"),
      std::string(has_units ? kPotentialUnits.at(options.choice("add_units")).name : "")};
  StoredMap map = read_map_header(file.path);
  // A DX file may state its units after the values.
  if (!has_units && map.units.empty() && map.usual_units.empty()) map = read_map(file.path);
  addend_factor(file, map, field);
  return file;
}

HostArray<float> read_addend(const AddendFile& file, const Field& field) {
  StoredMap map = read_map(file.path);
  const double factor = addend_factor(file, map, field);
  for (float& value : map.values) value = static_cast<float>(value * factor);
  return std::move(map.values);
}

}  // namespace darkfield
