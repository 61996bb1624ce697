// Preserves a group's charge when a selection leaves out its hydrogens.
#include <cmath>

#include "base/labels.hpp"
#include "molecule/selection.hpp"

namespace darkfield {
namespace {

constexpr std::uint32_t kNoParent = UINT32_MAX;

// A satellite is a hydrogen or a virtual site. Virtual sites have no element, and names such as
// LP1, EPW, MW, OM, and DCA for a Drude particle.
bool is_satellite(const AtomLabel& label) {
  if (label.atomic_number != 0) return label.atomic_number == kHydrogen;
  const std::string_view name = label.name.view();
  return name.starts_with("LP") || name.starts_with("EP") || name.starts_with('M') ||
         name.starts_with('D') || name == "OM";
}

// The elements of the atoms whose bonds matter, and 0 for the others; empty if none do. Most
// selections take whole residues, and then only hydrogens that are listed apart can matter.
std::vector<std::uint8_t> elements_to_bond(std::span<const AtomLabel> labels,
                                           const std::vector<bool>& kept) {
  std::vector<std::uint8_t> elements(labels.size());
  bool any_left_out = false;
  for (std::size_t begin = 0, end = 0; begin < labels.size(); begin = end) {
    end = residue_end(labels, begin);
    bool any_kept = false, any_heavy = false, left_out = false;
    for (std::size_t i = begin; i < end; ++i) {
      const bool satellite = is_satellite(labels[i]);
      any_kept = any_kept || kept[i];
      any_heavy = any_heavy || !satellite;
      left_out = left_out || (satellite && !kept[i]);
    }
    if (!any_kept && any_heavy) continue;
    any_left_out = any_left_out || left_out;
    for (std::size_t i = begin; i < end; ++i)
      elements[i] = is_nonmetal(labels[i].atomic_number) ? labels[i].atomic_number : 0;
  }
  if (!any_left_out) elements.clear();
  return elements;
}

// The parent of a satellite without bonds: the nearest heavy atom of its residue within 3 Å. The
// extra point on a bromine lies at 2 Å, and a badly placed hydrogen may lie further.
std::uint32_t nearest_parent(const Atoms& atoms, std::size_t atom) {
  constexpr std::size_t kNearby = 300;
  double least = 3.0 * 3.0;
  std::uint32_t parent = kNoParent;
  const std::size_t end = std::min(atom + kNearby, atoms.size());
  const auto look = [&](std::size_t i) {
    if (!same_residue(atoms.labels[atom], atoms.labels[i])) return false;
    const double squared = distance_squared(atoms.positions[atom], atoms.positions[i]);
    if (squared < least && !is_satellite(atoms.labels[i])) {
      least = squared;
      parent = i;
    }
    return true;
  };
  for (std::size_t i = atom; i-- > atom - std::min(atom, kNearby) && look(i);) continue;
  for (std::size_t i = atom + 1; i < end && look(i); ++i) continue;
  return parent;
}

}  // namespace

std::size_t unite_charges(Atoms& atoms, std::span<const Bond> bonds,
                          std::span<const std::uint32_t> selected) {
  const std::span labels(atoms.labels);
  std::vector<bool> kept(atoms.size());
  for (const std::uint32_t i : selected) kept[i] = true;
  const std::vector<std::uint8_t> elements = elements_to_bond(labels, kept);
  if (elements.empty()) return 0;
  std::vector<Bond> found;
  if (bonds.empty()) bonds = found = bonds_by_distance(elements, atoms.positions);

  std::vector<std::uint32_t> parents(atoms.size(), kNoParent);
  std::vector<bool> has_neighbour(atoms.size()), has_kept_neighbour(atoms.size());
  for (const Bond& bond : bonds) {
    for (const auto& [a, b] : {bond, Bond{bond[1], bond[0]}}) {
      if (is_satellite(labels[b])) continue;
      parents[a] = b;
      has_neighbour[a] = true;
      if (kept[b]) has_kept_neighbour[a] = true;
    }
  }
  std::size_t moved = 0;
  for (std::size_t i = 0; i < atoms.size(); ++i) {
    if (kept[i] || !is_satellite(labels[i]) || atoms.charges[i] == 0) continue;
    const std::uint32_t parent = parents[i] != kNoParent ? parents[i] : nearest_parent(atoms, i);
    if (parent == kNoParent || !kept[parent]) continue;
    if (has_neighbour[parent] && !has_kept_neighbour[parent]) continue;
    // Makes a neutral group exactly zero, though a prmtop's charges are rounded.
    const double sum = atoms.charges[parent] + atoms.charges[i];
    atoms.charges[parent] = std::abs(sum) < 1e-7 ? 0 : sum;
    ++moved;
  }
  return moved;
}

}  // namespace darkfield
