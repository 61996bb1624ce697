// Keeping a group's charge when a selection leaves out its hydrogens.
#pragma once

#include <cstdint>
#include <span>

#include "base/atoms.hpp"
#include "base/covalent.hpp"

namespace darkfield {

// Adds the charge of each hydrogen, lone pair, extra point or Drude particle that is not `selected`
// to the selected atom that bears it. An atom whose heavy neighbours are all left out keeps just
// its own. Without `bonds`, they are found from the positions. Returns how many charges it moved.
std::size_t unite_charges(Atoms& atoms, std::span<const Bond> bonds,
                          std::span<const std::uint32_t> selected);

}  // namespace darkfield
