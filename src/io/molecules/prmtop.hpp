// Amber's topology files, including the CHAMBER form.
#pragma once

#include "base/input_file.hpp"
#include "io/molecules/topology.hpp"

namespace darkfield {

// Gives charges and labels; the format has no positions. Residues are numbered from 1.
Topology read_prmtop(LineReader& reader);

}  // namespace darkfield
