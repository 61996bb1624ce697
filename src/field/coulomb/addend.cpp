// add=: a stored map that is added to the potential.
#include <algorithm>

#include "field/coulomb/coulomb_options.hpp"
#include "field/maps/grids.hpp"
#include "io/maps/map_files.hpp"

namespace darkfield {
namespace {

void check_same_grid(const Path& path, const Grid& other, const Grid& grid) {
  if (is_same_grid(other, grid)) return;
  fail("{}: the map has {}, but the grid has {}; add like={} to use the map's", path.string(),
       grid_text(other), grid_text(grid), path.string());
}

// The factor from the map's units to the field's. A kT/e of no stated temperature uses the field's.
double addend_factor(const AddendFile& file, const StoredMap& map, const Field& field) {
  const std::string name = file.path.string();
  check_same_grid(file.path, map.grid, field.where.targets.grid.value());
  if (file.units.empty() && !map.other_quantity.empty()) {
    fail("{}: the file holds {}; if it is an electrostatic potential, give its units as add_units=",
         name, map.other_quantity);
  }
  if (!file.units.empty() && !map.units.empty() && file.units != map.units)
    fail("{}: the file states {}, but add_units is {}", name, map.units, file.units);
  const std::string& units = file.units.empty() ? map.units : file.units;
  const auto unit = std::ranges::find(kPotentialUnits, units.empty() ? map.usual_units : units,
                                      &PotentialUnit::name);
  if (unit == kPotentialUnits.end()) {
    if (!units.empty()) fail("{}: the file states {}; convert it to Hartree/e or V", name, units);
    if (std::ranges::all_of(map.values, [](float value) { return value == 0; })) return 1;
    fail("{}: the file states no units; give them, as in add_units=kT/e", name);
  }
  return coulomb_constant(field.unit, field.temperature) /
         coulomb_constant(*unit, map.temperature > 0 ? map.temperature : field.temperature);
}

}  // namespace

AddendFile plan_addend(const Options& options, Field& field) {
  const bool has_units = options.given("add_units");
  if (!options.given("add")) {
    if (has_units) options.place("add_units").fail("add_units needs add=MAP");
    return {};
  }
  if (!field.where.targets.grid) options.place("add").fail("add needs a [grid], not [points]");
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
