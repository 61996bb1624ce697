// A molecule's bonds from its geometry, and the groups of atoms that follow from them.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "base/covalent.hpp"
#include "base/geometry.hpp"

namespace darkfield {

using AtomGroup = std::vector<std::size_t>;

struct BondGraph {
  std::vector<std::uint8_t> elements;
  std::vector<AtomGroup> neighbours;  // in increasing order

  std::size_t size() const { return elements.size(); }
};

// By covalent radii. A hydrogen has one bond at most, and a site of unknown element none.
BondGraph find_bonds(std::span<const std::uint8_t> elements, std::span<const Vec3> positions);

// Two atoms that are bonded in one geometry and far apart in the other, which no change of
// conformation explains.
struct BrokenBond {
  std::size_t atom;
  std::size_t other;
  bool in_first;
};
std::optional<BrokenBond> broken_bond(std::span<const std::uint8_t> elements,
                                      std::span<const Vec3> first, std::span<const Vec3> second);

// The groups of two or more topologically equivalent atoms.
std::vector<AtomGroup> equivalent_atoms(const BondGraph& graph);

// Each carbon with two or more hydrogens, followed by those hydrogens. As in Amber's respgen, =CH2
// counts.
std::vector<AtomGroup> methyls_and_methylenes(const BondGraph& graph);

}  // namespace darkfield
