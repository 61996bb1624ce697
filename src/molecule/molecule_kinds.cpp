// Recognises water, lipids and peptides by their bonds, where names do not tell.
#include <algorithm>

#include "molecule/residues.hpp"
#include "molecule/structure.hpp"

namespace darkfield {
namespace {

class BondPatterns {
 public:
  explicit BondPatterns(const Structure& structure)
      : structure_(structure), neighbours_(structure.neighbours()) {}

  // Whether `atom` is the α carbon in C(=O)-N-Cα-C(=O).
  bool is_alpha_carbon(std::uint32_t atom) const {
    const auto is_amide_nitrogen = [&](std::uint32_t i) {
      return structure_.element(i) == kNitrogen && has_carbonyl(i);
    };
    return structure_.element(atom) == kCarbon && has_carbonyl(atom) &&
           std::ranges::any_of(neighbours_[atom], is_amide_nitrogen);
  }

  // Whether `atom` ends an unbranched chain of at least six carbons.
  bool ends_tail(std::uint32_t atom) const {
    constexpr int kLeastCarbons = 6;
    std::uint32_t before = atom;
    for (int length = 0; length < kLeastCarbons; ++length) {
      if (structure_.element(atom) != kCarbon || heavy_count(atom) != (length == 0 ? 1 : 2))
        return false;
      const auto next = std::ranges::find_if(
          neighbours_[atom], [&](std::uint32_t i) { return i != before && is_heavy(i); });
      if (next == neighbours_[atom].end()) return false;
      before = atom;
      atom = *next;
    }
    return true;
  }

  bool is_heavy(std::uint32_t atom) const { return structure_.element(atom) > kHydrogen; }
  std::ptrdiff_t heavy_count(std::uint32_t atom) const {
    return std::ranges::count_if(neighbours_[atom], [&](std::uint32_t i) { return is_heavy(i); });
  }

 private:
  bool has_carbonyl(std::uint32_t atom) const {
    const auto is_end_oxygen = [&](std::uint32_t i) {
      return structure_.element(i) == kOxygen && heavy_count(i) == 1;
    };
    return std::ranges::any_of(neighbours_[atom], [&](std::uint32_t i) {
      return structure_.element(i) == kCarbon && neighbours_[i].size() == 3 &&
             std::ranges::any_of(neighbours_[i], is_end_oxygen);
    });
  }

  const Structure& structure_;
  const Lists& neighbours_;
};

}  // namespace

ResidueKind kind_by_bonds(const Structure& structure, std::span<const std::uint32_t> molecule) {
  const auto count = [&](const auto& test) { return std::ranges::count_if(molecule, test); };
  const auto of = [&](std::uint8_t element) {
    return count([&](std::uint32_t atom) { return structure.element(atom) == element; });
  };
  const BondPatterns patterns(structure);
  const std::ptrdiff_t heavy = count([&](std::uint32_t atom) { return patterns.is_heavy(atom); });
  if (heavy == 1 && of(kOxygen) == 1 && of(kHydrogen) == 2) return ResidueKind::water;

  // The largest residue has 14 heavy atoms, and a chain's first does not show the pattern.
  if (is_nameless(structure.labels()[molecule[0]])) {
    const std::ptrdiff_t residues =
        count([&](std::uint32_t atom) { return patterns.is_alpha_carbon(atom); });
    if (residues > 0 && heavy <= (residues == 1 ? 20 : 15 * (residues + 1)))
      return ResidueKind::protein;
  }

  const std::ptrdiff_t tails = count([&](std::uint32_t atom) { return patterns.ends_tail(atom); });
  if (heavy >= 25 && heavy <= 300 && of(kOxygen) >= 3 &&
      tails + std::min<std::ptrdiff_t>(of(kPhosphorus), 1) >= 2)
    return ResidueKind::lipid;

  // Cholesterol and its kin: four rings, and one oxygen.
  std::ptrdiff_t bond_ends = 0;
  for (const std::uint32_t atom : molecule)
    bond_ends += patterns.is_heavy(atom) ? patterns.heavy_count(atom) : 0;
  const bool is_sterol = heavy >= 28 && heavy <= 31 && of(kCarbon) == heavy - 1 &&
                         of(kOxygen) == 1 && bond_ends / 2 - heavy + 1 == 4;
  return is_sterol ? ResidueKind::lipid : ResidueKind::other;
}

}  // namespace darkfield
