// The water molecules of a structure.
#pragma once

#include "molecule/structure.hpp"

namespace darkfield {

// The atoms of each, with its oxygen or only bead first.
std::vector<Indices> water_molecules(const Structure& structure);

}  // namespace darkfield
