// The atoms whose charges each target does not feel.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace darkfield {

// Targets may share a set, as the atoms of one residue do. A set lists an atom once at most, and
// may or may not list the atom that a target lies on. In a cell, only the nearest image is left
// out.
struct Exclusions {
  std::vector<std::uint32_t> set_of;   // for each target
  std::vector<std::size_t> starts{0};  // each set's offset in `members`, and then their end
  std::vector<std::uint32_t> members;  // indices of atoms

  std::span<const std::uint32_t> of(std::size_t target) const {
    const std::uint32_t set = set_of[target];
    return {members.data() + starts[set], members.data() + starts[set + 1]};
  }
};

}  // namespace darkfield
