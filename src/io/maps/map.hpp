// What the map formats read and write.
#pragma once

#include <span>
#include <string>

#include "base/atoms.hpp"
#include "base/geometry.hpp"
#include "base/memory.hpp"

namespace darkfield {

// Values on a grid, z fastest, to be written.
struct MapView {
  Grid grid;
  std::span<const float> values;
  std::string title;             // one line of ASCII, such as "electrostatic potential"
  std::string units;             // a name from kPotentialUnits
  const Atoms* atoms = nullptr;  // for the formats that list them
  double temperature = 0;        // K, stated with kT/e unless it is 0
};

// Values on a grid, z fastest, as read.
struct StoredMap {
  Grid grid;
  HostArray<float> values;
  std::string units;         // a name from kPotentialUnits if the file states one, or empty
  std::vector<Vec3> nuclei;  // Å, for the formats that list them
  std::vector<std::uint8_t> elements;
  std::string usual_units;     // those of its format, if that has a convention
  double temperature = 0;      // K, if the file states that of its kT/e
  std::string other_quantity;  // what a cube holds if that is no potential, such as "a density"
};

// How far a reader goes. After `header`, a StoredMap has no values.
enum class MapPart { header, whole };

}  // namespace darkfield
