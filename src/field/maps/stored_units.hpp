// The units of a map that was read, and their conversion.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/units.hpp"
#include "config/options.hpp"
#include "io/maps/map_files.hpp"

namespace darkfield {

// The names of kPotentialUnits, as the choices of a key.
std::vector<std::string> potential_unit_names();

// The factor from a map's units to `unit` at `temperature`, at which a kT/e of no stated
// temperature is taken too. `given` are the units that the user gives the file with `key`, or
// empty. Throws an Error if the units are unknown, or the map is no potential.
double conversion_factor(const Path& path, const StoredMap& map, std::string_view given,
                         std::string_view key, const PotentialUnit& unit, double temperature);

// Reads maps into one set of units: those of units=, or else the first map's.
class MapReader {
 public:
  explicit MapReader(const Options& options);

  StoredMap read(const Path& path);

 private:
  const Options& options_;
  Path first_;
  std::string units_, unstated_;
  double temperature_ = 0;  // until one is known
};

}  // namespace darkfield
