// Grouping atoms by their labels, and naming them in messages.
#pragma once

#include <fmt/core.h>

#include <bit>
#include <cstring>
#include <span>
#include <string>

#include "base/atoms.hpp"

namespace darkfield {

// Equals ==, but compiles to one 64-bit comparison. It dominates the loops over all atoms.
inline bool same_name(const ShortName& a, const ShortName& b) {
  return std::memcmp(&a, &b, sizeof(ShortName)) == 0;
}

inline constexpr std::size_t kNameHashes = 1024;

// Fibonacci hashing, to a value below kNameHashes.
inline std::size_t name_hash(const ShortName& name) {
  return std::bit_cast<std::uint64_t>(name) * 0x9E3779B97F4A7C15 >> 54;
}

// Ignores residue names, since some files give a terminal group a name of its own.
inline bool same_residue(const AtomLabel& a, const AtomLabel& b) {
  return a.residue == b.residue && a.insertion_code == b.insertion_code &&
         same_name(a.chain, b.chain) && same_name(a.segment, b.segment);
}

// The end of the run of consecutive atoms, from `begin`, that share its residue.
inline std::size_t residue_end(std::span<const AtomLabel> labels, std::size_t begin) {
  std::size_t end = begin + 1;
  while (end < labels.size() && same_residue(labels[begin], labels[end])) ++end;
  return end;
}

// "CA of ALA 7"
inline std::string label_text(const AtomLabel& label) {
  return fmt::format("{} of {} {}", label.name.view(), label.residue_name.view(), label.residue);
}

// "atom 5 (CA of ALA 7)"
inline std::string atom_text(std::span<const AtomLabel> labels, std::size_t atom) {
  return fmt::format("atom {} ({})", atom + 1, label_text(labels[atom]));
}

// The values at `indices`, or none if there are no values.
template <class T>
std::vector<T> values_at(const std::vector<T>& values, std::span<const std::uint32_t> indices) {
  std::vector<T> picked;
  if (values.empty()) return picked;
  picked.reserve(indices.size());
  for (const std::uint32_t i : indices) picked.push_back(values[i]);
  return picked;
}

inline Atoms subset(const Atoms& atoms, std::span<const std::uint32_t> indices) {
  return {values_at(atoms.positions, indices), values_at(atoms.charges, indices),
          values_at(atoms.radii, indices), values_at(atoms.labels, indices)};
}

}  // namespace darkfield
