// Preserves a group's charge when a selection leaves out its hydrogens.
#include <algorithm>
#include <cmath>

#include "base/labels.hpp"
#include "molecule/selection.hpp"

namespace darkfield {
namespace {

// Most selections take whole residues. Then only hydrogens that are listed apart can matter, and
// without those the bonds need not be found.
bool leaves_out_satellites(std::span<const AtomLabel> labels, const std::vector<bool>& kept) {
  for (std::size_t begin = 0, end = 0; begin < labels.size(); begin = end) {
    end = residue_end(labels, begin);
    bool any_kept = false, any_heavy = false, left_out = false;
    for (std::size_t i = begin; i < end; ++i) {
      const bool satellite = is_satellite(labels[i]);
      any_kept = any_kept || kept[i];
      any_heavy = any_heavy || !satellite;
      left_out = left_out || (satellite && !kept[i]);
    }
    if (left_out && (any_kept || !any_heavy)) return true;
  }
  return false;
}

}  // namespace

std::vector<Bond> united_atoms(const Structure& structure, const std::vector<bool>& kept) {
  if (!leaves_out_satellites(structure.labels(), kept)) return {};
  const Indices& parents = structure.parents();
  std::vector<Bond> pairs;
  for (std::uint32_t i = 0; i < parents.size(); ++i) {
    if (kept[i] || !kept[parents[i]]) continue;
    bool has_heavy = false, has_kept = false;
    for (const std::uint32_t neighbour : structure.neighbours()[parents[i]]) {
      if (is_satellite(structure.labels()[neighbour])) continue;
      has_heavy = true;
      has_kept = has_kept || kept[neighbour];
    }
    if (has_kept || !has_heavy) pairs.push_back({parents[i], i});
  }
  return pairs;
}

std::size_t unite_charges(std::span<double> charges, std::span<const Bond> united) {
  std::size_t moved = 0;
  for (const auto& [parent, satellite] : united) {
    if (charges[satellite] == 0) continue;
    // Makes a neutral group exactly zero, though a prmtop's charges are rounded.
    const double sum = charges[parent] + charges[satellite];
    charges[parent] = std::abs(sum) < 1e-7 ? 0 : sum;
    ++moved;
  }
  return moved;
}

}  // namespace darkfield
