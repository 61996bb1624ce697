// PQR: PDB-like atom lines that end in x, y, z, charge and radius.
#pragma once

#include "base/input_file.hpp"
#include "base/observer.hpp"
#include "io/molecules/topology.hpp"

namespace darkfield {

// Takes both the whitespace-separated and the fixed-column form, where fields may touch.
Topology read_pqr(LineReader& reader, Observer& observer, const MoleculeChoice& choice = {});

}  // namespace darkfield
