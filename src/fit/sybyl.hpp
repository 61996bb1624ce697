// The atom types and bond orders that a MOL2 file needs, from the bonds alone.
#pragma once

#include "fit/bonds.hpp"
#include "fit/io/charge_writers.hpp"

namespace darkfield {

// Aromatic rings get alternating bonds.
Mol2Topology sybyl_topology(const BondGraph& graph);

}  // namespace darkfield
