// Chemical elements by atomic number, where 0 is unknown.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "base/atoms.hpp"

namespace darkfield {

inline constexpr int kElements = 118;

// "Cl" for 17, and "" for 0.
std::string_view element_symbol(std::uint8_t atomic_number);
// In Å; 1.7 for an unknown element.
float vdw_radius(std::uint8_t atomic_number);
// In daltons; meaningless for an unknown element.
double atomic_mass(std::uint8_t atomic_number);

// The symbol may be in any case.
std::uint8_t element_from_symbol(std::string_view symbol);
// GAFF's types are in lower case, as in "ca" and "cl". Any other gives 0.
std::uint8_t element_from_gaff_type(std::string_view type);
// Only for a close match, so that united atoms and repartitioned masses give 0.
std::uint8_t element_from_mass(double mass);
// Falls back on the name if the mass suits a united atom or hydrogen mass repartitioning.
// Coarse-grained beads, extra points and Drude particles give 0.
std::uint8_t element_from_mass_or_name(double mass, const AtomLabel& label);
// From the atom and residue names: CA is carbon in ALA, and calcium in CA.
std::uint8_t guess_element(const AtomLabel& label);
void guess_unknown_elements(std::span<AtomLabel> labels);

}  // namespace darkfield
