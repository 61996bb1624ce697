// The units of a map that was read, and their conversion.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/units.hpp"
#include "io/maps/map_files.hpp"

namespace darkfield {

// The names of kPotentialUnits, as the choices of a key.
std::vector<std::string> potential_unit_names();

// The factor from a map's units to `unit` at `temperature`, at which a kT/e of no stated
// temperature is taken too. `given` are the units that the user gives the file with `key`, or
// empty. Throws an Error if the units are unknown, or the map is no potential.
double conversion_factor(const Path& path, const StoredMap& map, std::string_view given,
                         std::string_view key, const PotentialUnit& unit, double temperature);

}  // namespace darkfield
