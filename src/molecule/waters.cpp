#include "molecule/waters.hpp"

#include "base/covalent.hpp"

namespace darkfield {

std::vector<Indices> water_molecules(const Structure& structure) {
  const Lists& molecules = structure.molecules().atoms;
  std::vector<Indices> found;
  for (std::size_t i = 0; i < molecules.size(); ++i) {
    if (structure.kinds()[molecules[i][0]] != ResidueKind::water) continue;
    Indices& water = found.emplace_back();
    for (const std::uint32_t atom : molecules[i])
      water.insert(structure.element(atom) == kOxygen ? water.begin() : water.end(), atom);
  }
  return found;
}

}  // namespace darkfield
