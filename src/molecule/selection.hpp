// Choosing atoms by an expression such as "protein and not hydrogen".
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "base/atoms.hpp"
#include "base/covalent.hpp"

namespace darkfield {

// Indices in increasing order, possibly none. docs/selections.md describes the language.
// Without `bonds`, they are found from the positions where a keyword needs them.
std::vector<std::uint32_t> select_atoms(std::string_view expression, const Atoms& atoms,
                                        std::span<const Bond> bonds = {});

// Forms united atoms: adds the charge of each hydrogen, lone pair, extra point or Drude particle
// that is not `selected` to its selected parent atom. A parent whose heavy neighbours are all
// unselected keeps just its own. Without `bonds`, they are inferred from the positions. Returns how
// many charges it moved.
std::size_t unite_charges(Atoms& atoms, std::span<const Bond> bonds,
                          std::span<const std::uint32_t> selected);

}  // namespace darkfield
