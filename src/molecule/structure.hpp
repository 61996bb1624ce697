// How the atoms of a file hang together: bonds, molecules and residues.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "base/atoms.hpp"
#include "base/covalent.hpp"
#include "molecule/lists.hpp"
#include "molecule/periodicity.hpp"
#include "molecule/residues.hpp"

namespace darkfield {

// A hydrogen or a virtual site, such as a lone pair, an extra point or a Drude particle.
bool is_satellite(const AtomLabel& label);

// The sets of atoms that bonds join.
struct Molecules {
  Indices of_atom;
  Lists atoms;                    // of each, in the order of a walk along its bonds
  Indices reached_from;           // each atom's predecessor on that walk; the first's is itself
  std::vector<bool> is_periodic;  // bonded to its own image

  // The molecules that have any of `some` atoms, in increasing order.
  Indices holding(std::span<const std::uint32_t> some) const;
  Indices atoms_of(std::span<const std::uint32_t> molecules) const;
};

// A view of one frame of atoms, whose arrays must outlive it. Each property is worked out when it
// is first asked for, which only one thread may do. The atoms may lack positions or labels.
class Structure {
 public:
  // Bonds that `are_inferred` came from distances, without regard to the lattice.
  Structure(const Atoms& atoms, std::span<const Bond> given, Periodicity lattice = {},
            bool are_inferred = false);

  std::size_t size() const { return charges_.size(); }
  std::span<const Vec3> positions() const { return positions_; }
  std::span<const double> charges() const { return charges_; }
  std::span<const AtomLabel> labels() const { return labels_; }
  std::uint8_t element(std::size_t atom) const {
    return labels_.empty() ? 0 : labels_[atom].atomic_number;
  }
  const Periodicity& lattice() const { return lattice_; }

  // Whether the bonds that were given join the atoms of each residue.
  bool has_listed_bonds() const;
  // Those given, and where they fall short, those that distances show. A virtual site has just one,
  // to its parent.
  const std::vector<Bond>& bonds() const { return bonding().bonds; }
  const Lists& neighbours() const;
  // The atom that bears each satellite. Any other atom's is itself.
  const Indices& parents() const { return bonding().parents; }
  bool is_site(std::uint32_t atom) const { return parents()[atom] != atom && element(atom) == 0; }
  const Molecules& molecules() const;
  // Each atom's residue, named by its first atom. Atoms without residues have their molecules.
  const Indices& residues() const;
  const std::vector<ResidueKind>& kinds() const;
  // Heavy atoms this near, in Å, are in contact. It is further for coarse-grained beads.
  double contact_reach() const;

  bool is_solvent(std::uint32_t atom) const {
    return kinds()[atom] == ResidueKind::water || kinds()[atom] == ResidueKind::ion;
  }
  bool is_polymer(std::uint32_t atom) const {
    return kinds()[atom] == ResidueKind::protein || kinds()[atom] == ResidueKind::nucleic;
  }

 private:
  struct Bonding {
    std::vector<Bond> bonds;
    Indices parents;
  };
  const Bonding& bonding() const;
  std::vector<Bond> inferred_bonds() const;
  std::uint32_t nearest_parent(std::uint32_t atom) const;
  double distance(std::uint32_t a, std::uint32_t b) const;

  std::span<const Vec3> positions_;
  std::span<const double> charges_;
  std::span<const AtomLabel> labels_;
  std::span<const Bond> given_;
  Periodicity lattice_;
  bool are_given_inferred_;

  mutable std::optional<bool> has_listed_bonds_;
  mutable std::optional<Bonding> bonding_;
  mutable std::optional<Lists> neighbours_;
  mutable std::optional<Molecules> molecules_;
  mutable std::optional<Indices> residues_;
  mutable std::optional<std::vector<ResidueKind>> kinds_;
  mutable std::optional<double> contact_reach_;
};

}  // namespace darkfield
