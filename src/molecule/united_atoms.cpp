#include "molecule/united_atoms.hpp"

#include <cmath>

#include "base/labels.hpp"

namespace darkfield {
namespace {

constexpr std::uint32_t kNoBearer = UINT32_MAX;

// Extra sites have no element, and names such as LP1, EPW, MW, OM, and DCA for a Drude particle.
bool is_borne(const AtomLabel& label) {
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
      const bool borne = is_borne(labels[i]);
      any_kept = any_kept || kept[i];
      any_heavy = any_heavy || !borne;
      left_out = left_out || (borne && !kept[i]);
    }
    if (!any_kept && any_heavy) continue;
    any_left_out = any_left_out || left_out;
    for (std::size_t i = begin; i < end; ++i)
      elements[i] = is_nonmetal(labels[i].atomic_number) ? labels[i].atomic_number : 0;
  }
  if (!any_left_out) elements.clear();
  return elements;
}

// For an atom with no bond: the nearest heavy atom of its residue, within 3 Å: the extra point on
// a bromine lies at 2 Å, and a badly placed hydrogen may lie further.
std::uint32_t nearest_bearer(const Atoms& atoms, std::size_t atom) {
  constexpr std::size_t kNearby = 300;
  double least = 3.0 * 3.0;
  std::uint32_t bearer = kNoBearer;
  const std::size_t end = std::min(atom + kNearby, atoms.size());
  const auto look = [&](std::size_t i) {
    if (!same_residue(atoms.labels[atom], atoms.labels[i])) return false;
    const double squared = distance_squared(atoms.positions[atom], atoms.positions[i]);
    if (squared < least && !is_borne(atoms.labels[i])) {
      least = squared;
      bearer = i;
    }
    return true;
  };
  for (std::size_t i = atom; i-- > atom - std::min(atom, kNearby) && look(i);) continue;
  for (std::size_t i = atom + 1; i < end && look(i); ++i) continue;
  return bearer;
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

  std::vector<std::uint32_t> bearers(atoms.size(), kNoBearer);
  std::vector<bool> has_neighbour(atoms.size()), has_kept_neighbour(atoms.size());
  for (const Bond& bond : bonds) {
    for (const auto& [a, b] : {bond, Bond{bond[1], bond[0]}}) {
      if (is_borne(labels[b])) continue;
      bearers[a] = b;
      has_neighbour[a] = true;
      if (kept[b]) has_kept_neighbour[a] = true;
    }
  }
  std::size_t moved = 0;
  for (std::size_t i = 0; i < atoms.size(); ++i) {
    if (kept[i] || !is_borne(labels[i]) || atoms.charges[i] == 0) continue;
    const std::uint32_t bearer = bearers[i] != kNoBearer ? bearers[i] : nearest_bearer(atoms, i);
    if (bearer == kNoBearer || !kept[bearer]) continue;
    if (has_neighbour[bearer] && !has_kept_neighbour[bearer]) continue;
    // A neutral group is exactly so, though a prmtop's charges are rounded.
    const double sum = atoms.charges[bearer] + atoms.charges[i];
    atoms.charges[bearer] = std::abs(sum) < 1e-7 ? 0 : sum;
    ++moved;
  }
  return moved;
}

}  // namespace darkfield
