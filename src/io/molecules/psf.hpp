// PSF: the topology of CHARMM, NAMD and X-PLOR, in plain, EXT or NAMD form.
#pragma once

#include "base/input_file.hpp"
#include "io/molecules/topology.hpp"

namespace darkfield {

// Gives charges, labels and bonds; the format has no positions.
Topology read_psf(LineReader& reader);

}  // namespace darkfield
