// add=: a stored map that is added to the potential.
#include <algorithm>
#include <cmath>

#include "base/readable.hpp"
#include "field/coulomb/coulomb_options.hpp"
#include "io/maps/map_files.hpp"

namespace darkfield {
namespace {

std::string describe_grid(const Grid& grid) {
  return fmt::format("{} points from ({:.4f}, {:.4f}, {:.4f}) at {:g} Å", readable_size(grid.size),
                     grid.origin[0], grid.origin[1], grid.origin[2], grid.spacing[0]);
}

void check_same_grid(const Path& path, const Grid& other, const Grid& grid) {
  // MRC and cube files round their geometry.
  const double slack = std::pow(0.01 * std::ranges::min(grid.spacing), 2);
  if (other.size != grid.size || distance_squared(other.box().low, grid.box().low) > slack ||
      distance_squared(other.box().high, grid.box().high) > slack) {
    fail("{}: the map has {}, but the grid has {}; add like={} to use the map's", path.string(),
         describe_grid(other), describe_grid(grid), path.string());
  }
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

AddendFile plan_addend(const Options& options, const Field& field) {
  const bool has_units = options.given("add_units");
  if (!options.given("add")) {
    if (has_units) options.place("add_units").fail("add_units needs add=MAP");
    return {};
  }
  if (!field.where.targets.grid) options.place("add").fail("add needs a [grid], not [points]");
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
