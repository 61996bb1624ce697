// Molecular systems of any size for benchmarks and tests. The same arguments give the same atoms.
#pragma once

#include <cstddef>
#include <cstdint>

#include "base/atoms.hpp"

namespace darkfield {

// Randomly oriented TIP3P molecules at the density of water, filling a box from zero to `sides`.
// Being neutral, it is the hard case for every method.
Atoms water_box(const Vec3& sides, std::uint64_t seed = 1);

// A cube of water with as many copies of `protein` as fit, about `count` atoms in all.
Atoms solvated(const Atoms& protein, std::size_t count);

// `side` points each way, centred on the atoms.
Grid centred_cube(const Atoms& atoms, std::size_t side, double spacing);

}  // namespace darkfield
