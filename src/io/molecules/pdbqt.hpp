// PDBQT: AutoDock's PDB with charges and atom types.
#pragma once

#include "base/input_file.hpp"
#include "base/observer.hpp"
#include "io/molecules/topology.hpp"

namespace darkfield {

Topology read_pdbqt(LineReader& reader, Observer& observer, const MoleculeChoice& choice = {});

}  // namespace darkfield
