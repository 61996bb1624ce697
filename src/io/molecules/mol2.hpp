// Tripos MOL2.
#pragma once

#include "base/input_file.hpp"
#include "base/observer.hpp"
#include "io/molecules/topology.hpp"

namespace darkfield {

// `charges` is empty if the file says NO_CHARGES or has no column for them.
Topology read_mol2(LineReader& reader, Observer& observer, const MoleculeChoice& choice = {});
// Every molecule of the file, with its name.
std::vector<std::pair<std::string, Atoms>> read_mol2_library(LineReader& reader);

}  // namespace darkfield
