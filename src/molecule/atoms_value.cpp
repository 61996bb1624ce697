// What later stages may ask of [atoms].
#include <algorithm>

#include "base/labels.hpp"
#include "molecule/atoms_stage.hpp"
#include "molecule/frame_source.hpp"
#include "molecule/waters.hpp"

namespace darkfield {
namespace {

// The groups of the `counted` atoms, numbered from 0 in order of appearance.
Indices renumbered(const Indices& groups, const Indices& counted) {
  constexpr std::uint32_t kUnnumbered = UINT32_MAX;
  Indices numbers(groups.size(), kUnnumbered), found;
  std::uint32_t next = 0;
  for (const std::uint32_t atom : counted) {
    if (numbers[groups[atom]] == kUnnumbered) numbers[groups[atom]] = next++;
    found.push_back(numbers[groups[atom]]);
  }
  return found;
}

Exclusions among_all_atoms(const Structure& structure, Exclude what,
                           std::span<const Bond> targets) {
  if (what == Exclude::none) return bonded_exclusions(structure.size(), {}, targets);
  if (what == Exclude::residue) return group_exclusions(structure.residues(), targets);
  if (what == Exclude::molecule) return group_exclusions(structure.molecules().of_atom, targets);
  Indices hosts = indices_below(structure.size());
  for (std::uint32_t& host : hosts)
    host = structure.is_site(host) ? structure.parents()[host] : host;
  return bonded_exclusions(structure.size(), structure.bonds(), targets, hosts);
}

}  // namespace

const Atoms& AtomsValue::present(Atoms& storage) const {
  return is_in.empty() ? atoms : storage = subset(atoms, indices_of(is_in));
}

const FollowedAtoms& AtomsValue::follow(std::string_view selection, const Place& place) const {
  return source->follow(source->matching(selection, place, true));
}

std::vector<bool> AtomsValue::matches(std::string_view selection, const Place& place) const {
  const Indices found = source->matching(selection, place, false);
  return values_at(mask_of(found, source->structure().size()), source->counted_atoms());
}

Exclusions AtomsValue::exclusions(Exclude what, std::span<const Bond> targets) const {
  const Structure& structure = source->structure();
  source->use_labels();
  if (atoms.size() == structure.size()) return among_all_atoms(structure, what, targets);
  std::vector<Bond> own;
  if (targets.empty()) {
    for (const std::uint32_t atom : source->counted_atoms()) own.push_back({atom, atom});
    targets = own;
  }
  Exclusions all = among_all_atoms(structure, what, targets), kept;
  kept.set_of = std::move(all.set_of);
  for (std::size_t set = 0; set + 1 < all.starts.size(); ++set) {
    for (std::size_t i = all.starts[set]; i < all.starts[set + 1]; ++i) {
      const std::uint32_t member = source->counted_index(all.members[i]);
      if (member != FollowedAtoms::kNotCounted) kept.members.push_back(member);
    }
    kept.starts.push_back(kept.members.size());
  }
  return kept;
}

std::vector<std::uint32_t> AtomsValue::residues() const {
  source->use_labels();
  return renumbered(source->structure().residues(), source->counted_atoms());
}

Atoms AtomsValue::solute() const {
  if (source == nullptr || (!has_water && !cell && is_in.empty())) return atoms;
  const Indices counted = values_at(
      source->counted_atoms(), is_in.empty() ? indices_below(atoms.size()) : indices_of(is_in));
  std::vector<Vec3> positions = source->all_positions();
  const Indices kept = gather_solute(source->structure(), counted, positions,
                                     cell ? Periodicity(*cell, boundary) : Periodicity());
  Indices among_counted(kept.size());
  std::ranges::transform(kept, among_counted.begin(),
                         [&](std::uint32_t atom) { return source->counted_index(atom); });
  Atoms found = subset(atoms, among_counted);
  found.positions = values_at(positions, kept);
  return found;
}

bool AtomsValue::is_solvated() const {
  const std::vector<ResidueKind>& kinds = source->structure().kinds();
  return 2 * std::size_t(std::ranges::count(kinds, ResidueKind::water)) > kinds.size();
}

std::vector<std::vector<std::uint32_t>> AtomsValue::waters() const {
  if (!has_water) return {};
  std::vector<Indices> found;
  for (const Indices& whole : water_molecules(source->structure())) {
    Indices water;
    for (const std::uint32_t atom : whole) {
      const std::uint32_t index = source->counted_index(atom);
      if (index != FollowedAtoms::kNotCounted && (is_in.empty() || is_in[index]))
        water.push_back(index);
    }
    if (!water.empty()) found.push_back(std::move(water));
  }
  return found;
}

std::pair<Cell, Vec3> AtomsValue::cell_of(std::size_t frame) const {
  return source->cell_of(frame);
}

}  // namespace darkfield
