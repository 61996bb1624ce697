// The vector loops of ExactEwald, each on one thread.
#pragma once

#include "field/periodic/exact_ewald.hpp"

namespace darkfield::cpu {

inline constexpr std::size_t kWaveBlock = 256;  // atoms whose phases are tabulated at once

// Adds the modes of a range of the sorted atoms to `modes`.
void add_charge_modes(const BinnedAtoms& atoms, Range range, const ExactEwald::Waves& waves,
                      double* modes);

// The waves plus the near field. `strains`, unless null, gets each point's sum over its neighbours
// of field times offset.
void exact_ewald_at(const BinnedAtoms& atoms, const Splitting& splitting,
                    const ExactEwald::Waves& waves, std::span<const Vec3> points, bool with_field,
                    ExactValue* values, Symmetric* strains);

}  // namespace darkfield::cpu
