#include "io/molecules/gromacs_system.hpp"

#include <algorithm>

#include "base/disjoint_sets.hpp"
#include "base/elements.hpp"
#include "base/labels.hpp"
#include "base/limits.hpp"
#include "base/memory.hpp"
#include "base/readable.hpp"

namespace darkfield {
namespace {

void add_needed_links(std::size_t atoms, std::span<const Bond> links, std::vector<Bond>& bonds) {
  if (links.empty()) return;
  DisjointSets joined(atoms);
  for (const auto& [a, b] : bonds) joined.join(a, b);
  for (const auto& [a, b] : links) {
    if (joined.first(a) == joined.first(b)) continue;
    joined.join(a, b);
    bonds.push_back({a, b});
  }
}

void check_bond_ends(const std::string& file, std::span<const Bond> bonds, std::size_t atoms) {
  for (const auto& [a, b] : bonds) {
    if (std::max(a, b) >= atoms)
      fail("{}: a bond names atom {}, but there are {}", file, std::max(a, b) + 1ULL, atoms);
  }
}

// pdb2gmx calls a chain "Protein_chain_A", which is too long for a segment.
void finish_type(const std::string& file, MoleculeType& type) {
  constexpr std::string_view kChain = "_chain_";
  const std::string_view name = type.name;
  const std::size_t mark = name.find(kChain);
  for (AtomLabel& label : type.labels) {
    label.segment = ShortName(name.substr(0, mark));
    if (mark != std::string_view::npos) label.chain = ShortName(name.substr(mark + kChain.size()));
  }
  check_bond_ends(file, type.bonds, type.labels.size());
  check_bond_ends(file, type.links, type.labels.size());
  for (Bond& bond : type.bonds) std::ranges::sort(bond);
  std::ranges::sort(type.bonds);
  type.bonds.erase(std::unique(type.bonds.begin(), type.bonds.end()), type.bonds.end());
  std::erase_if(type.bonds, [](const Bond& bond) { return bond[0] == bond[1]; });
  add_needed_links(type.labels.size(), type.links, type.bonds);
}

bool is_one_residue(const MoleculeType& type) {
  return type.labels.empty() || residue_end(type.labels, 0) == type.labels.size();
}

}  // namespace

double GromacsSystem::atoms() const {
  double total = 0;
  for (const Block& block : blocks)
    total +=
        static_cast<double>(block.count) * static_cast<double>(types[block.type].labels.size());
  return total;
}

Topology expand_system(const std::string& file, GromacsSystem system) {
  const double atoms = system.atoms();
  if (atoms == 0) fail("{}: the system has no atoms", file);
  if (atoms > limits::kAtoms) fail("{}: more than {}", file, counted(limits::kAtoms, "atom"));
  std::vector<bool> is_finished(system.types.size());
  std::int64_t last_residue = 0;
  double bonds = 0;
  for (const auto& [index, count] : system.blocks) {
    MoleculeType& type = system.types[index];
    if (!is_finished[index] && count > 0) {
      finish_type(file, type);
      is_finished[index] = true;
      for (std::size_t i = is_one_residue(type) ? 0 : type.labels.size(); i-- > 0;)
        last_residue = std::max<std::int64_t>(last_residue, type.labels[i].residue);
    }
    bonds += static_cast<double>(count) * static_cast<double>(type.bonds.size());
  }
  require_memory(atoms * (sizeof(double) + sizeof(AtomLabel)) + bonds * sizeof(Bond), file);

  Topology whole;
  whole.has_masses = true;
  whole.charges.reserve(static_cast<std::size_t>(atoms));
  whole.labels.reserve(static_cast<std::size_t>(atoms));
  whole.bonds.reserve(static_cast<std::size_t>(bonds));
  for (const auto& [index, count] : system.blocks) {
    const MoleculeType& type = system.types[index];
    const bool is_renumbered = is_one_residue(type);
    for (std::size_t copy = 0; copy < count && !type.labels.empty(); ++copy) {
      const auto offset = static_cast<std::uint32_t>(whole.size());
      whole.charges.insert(whole.charges.end(), type.charges.begin(), type.charges.end());
      whole.labels.insert(whole.labels.end(), type.labels.begin(), type.labels.end());
      for (const auto& [a, b] : type.bonds) whole.bonds.push_back({a + offset, b + offset});
      if (!is_renumbered) continue;
      ++last_residue;
      for (AtomLabel& label : std::span(whole.labels).subspan(offset))
        label.residue = static_cast<std::int32_t>(last_residue);
    }
  }
  check_bond_ends(file, system.links, whole.size());
  add_needed_links(whole.size(), system.links, whole.bonds);
  return whole;
}

std::uint8_t gromacs_element(std::int64_t atomic_number, double mass, const AtomLabel& label) {
  if (atomic_number >= 1 && atomic_number <= kElements) return atomic_number;
  return element_from_mass_or_name(mass, label);
}

}  // namespace darkfield
