// Molecules of unequal sizes, one to a sample, as the input of a network.
#pragma once

#include <cstdint>
#include <vector>

#include "base/geometry.hpp"
#include "base/random.hpp"
#include "device/buffer.hpp"

namespace darkfield {

// kernels/nn/molecule_grids.cl has the same layout.
struct BatchAtom {
  std::array<float, 3> position;
  float charge;
  std::uint32_t element;  // the atomic number
};

inline constexpr std::size_t kElementCount = 128;

// A rotation about the origin, followed by a translation.
struct Placing {
  std::array<Vec3, 3> turn{{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};
  Vec3 shift{};

  // A uniform random rotation if `turn`, and a uniform shift of up to `most_shift` on each axis.
  static Placing at_random(Random& random, bool turn, double most_shift);
};

// Sample n has the atoms from starts[n] up to starts[n + 1].
struct MoleculeBatch {
  std::vector<BatchAtom> atoms;
  std::vector<std::uint32_t> starts{0};

  void clear();
  void add(std::span<const BatchAtom> molecule, const Placing& placing);
};

// The same on a backend.
struct MoleculeArrays {
  explicit MoleculeArrays(Allocator& allocator) : atoms(allocator), starts(allocator) {}
  Array<BatchAtom> atoms;
  Array<std::uint32_t> starts;
};

}  // namespace darkfield
