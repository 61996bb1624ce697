// Covalent radii, and bond perception from interatomic distances.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "base/geometry.hpp"

namespace darkfield {

inline constexpr std::uint8_t kHydrogen = 1, kCarbon = 6, kNitrogen = 7, kOxygen = 8, kFluorine = 9,
                              kPhosphorus = 15, kSulfur = 16, kChlorine = 17;

using Bond = std::array<std::uint32_t, 2>;  // the indices of two atoms

// Whether the element's bonds are covalent, and so of a predictable length. False for element 0.
bool is_nonmetal(std::uint8_t atomic_number);

// In Å, for known elements only. The usual bond length is the sum of the two radii.
double covalent_radius(std::uint8_t atomic_number);
double usual_bond_length(std::uint8_t a, std::uint8_t b);

// The pairs that are at most 0.4 Å further apart than usual. A hydrogen has one bond at most: to
// the nearest heavier atom, or else to a hydrogen. An atom of element 0 has none.
std::vector<Bond> bonds_by_distance(std::span<const std::uint8_t> elements,
                                    std::span<const Vec3> positions);

}  // namespace darkfield
