// The atoms whose charges each target does not feel.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/covalent.hpp"

namespace darkfield {

// Targets may share a set, as the atoms of one residue do. A set lists an atom once at most, and
// may or may not list the atom that a target lies on. In a cell, only the nearest image is left
// out.
struct Exclusions {
  std::vector<std::uint32_t> set_of;   // for each target
  std::vector<std::size_t> starts{0};  // each set's offset in `members`, and then their end
  std::vector<std::uint32_t> members;  // indices of atoms
  // A device keeps the sets of targets that are the atoms under this number, so those must not
  // change once they have been used.
  std::uint64_t serial = next_serial();

  static std::uint64_t next_serial();

  std::span<const std::uint32_t> of(std::size_t target) const {
    const std::uint32_t set = set_of[target];
    return {members.data() + starts[set], members.data() + starts[set + 1]};
  }
};

// In the order of the choices of exclude=. `none` leaves out just the atoms that a target rides on.
enum class Exclude : std::uint8_t { none, bonded, residue, molecule };

// Below, a target rides on a pair of atoms, or on one that is named twice. Its set lists them too,
// in increasing order. Without `targets`, each atom is one.

// The atoms up to three bonds away. `hosts` is empty, or has each atom's own index, and for a
// virtual site that of its parent, as which the site then counts.
Exclusions bonded_exclusions(std::size_t atoms, std::span<const Bond> bonds,
                             std::span<const Bond> targets = {},
                             std::span<const std::uint32_t> hosts = {});

// The atoms of the same group, such as a residue. Groups are numbered below the number of atoms.
Exclusions group_exclusions(std::span<const std::uint32_t> groups,
                            std::span<const Bond> targets = {});

}  // namespace darkfield
