#include "field/maps/stored_units.hpp"

#include <algorithm>

#include "base/error.hpp"

namespace darkfield {

std::vector<std::string> potential_unit_names() {
  std::vector<std::string> names;
  names.reserve(kPotentialUnits.size());
  for (const PotentialUnit& unit : kPotentialUnits) names.emplace_back(unit.name);
  return names;
}

double conversion_factor(const Path& path, const StoredMap& map, std::string_view given,
                         std::string_view key, const PotentialUnit& unit, double temperature) {
  const std::string name = path.string();
  if (given.empty() && !map.other_quantity.empty()) {
    fail("{}: the file holds {}; if it is an electrostatic potential, give its units as {}=", name,
         map.other_quantity, key);
  }
  if (!given.empty() && !map.units.empty() && given != map.units)
    fail("{}: the file states {}, but {} is {}", name, map.units, key, given);
  const std::string_view units = given.empty() ? map.units : given;
  const auto own = std::ranges::find(kPotentialUnits, units.empty() ? map.usual_units : units,
                                     &PotentialUnit::name);
  if (own == kPotentialUnits.end()) {
    if (!units.empty()) fail("{}: the file states {}; convert it to Hartree/e or V", name, units);
    if (std::ranges::all_of(map.values, [](float value) { return value == 0; })) return 1;
    fail("{}: the file states no units; give them, as in {}=kT/e", name, key);
  }
  return coulomb_constant(unit, temperature) /
         coulomb_constant(*own, map.temperature > 0 ? map.temperature : temperature);
}

MapReader::MapReader(const Options& options) : options_(options) {
  const auto named = [&](std::string_view key) {
    return kPotentialUnits.at(options.choice(key)).name;
  };
  if (options.given("units")) units_ = named("units");
  if (options.given("file_units")) unstated_ = named("file_units");
  if (options.given("temperature")) temperature_ = options.real("temperature");
}

StoredMap MapReader::read(const Path& path) {
  StoredMap map = read_map(path);
  const std::string given = map.units.empty() ? unstated_ : "";
  std::string own = given.empty() ? map.units : given;
  if (own.empty() && map.other_quantity.empty()) own = map.usual_units;
  if (first_.empty()) {
    first_ = path;
    if (units_.empty()) units_ = own;
  }
  if (temperature_ == 0) temperature_ = map.temperature;
  if (own != units_ || (map.temperature > 0 && map.temperature != temperature_)) {
    const auto unit = std::ranges::find(kPotentialUnits, units_, &PotentialUnit::name);
    if (unit == kPotentialUnits.end()) {
      fail("{} is in {}, but {} states {}", path.string(), own.empty() ? "no stated units" : own,
           first_.string(), units_.empty() ? "no units; give them, as in file_units=kT/e" : units_);
    }
    if (temperature_ == 0) temperature_ = options_.real("temperature");
    const double factor = conversion_factor(path, map, given, "file_units", *unit, temperature_);
    for (float& value : map.values) value = static_cast<float>(value * factor);
  }
  map.units = units_;
  map.temperature = temperature_;
  return map;
}

}  // namespace darkfield
