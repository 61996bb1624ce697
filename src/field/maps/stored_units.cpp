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

}  // namespace darkfield
