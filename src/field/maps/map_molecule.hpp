// The molecule at which a stored map is probed, and whose surface it colours.
#pragma once

#include "base/atoms.hpp"
#include "base/observer.hpp"
#include "config/options.hpp"
#include "io/maps/map_files.hpp"

namespace darkfield {

struct MapMolecule {
  Atoms atoms;   // those of select=; for a map that does not repeat, its solute is whole
  Atoms solute;  // the same less water and free ions, whole and gathered
};

// From the keys atoms, select and cell, or else a cube's own atoms. Both may be empty.
MapMolecule map_molecule(const Options& options, const StoredMap& map, Observer& observer);

}  // namespace darkfield
