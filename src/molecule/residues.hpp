// Classifies residues as protein, nucleic acid or water: by name, and by their atoms and bonds.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/atoms.hpp"
#include "base/covalent.hpp"

namespace darkfield {

// By the names that the PDB, Amber, CHARMM, GROMACS and pdb2pqr give residues.
bool is_water(const AtomLabel& label);
// Amino acids in any protonation state, also with Amber's terminal prefixes, and their caps.
bool is_protein(const AtomLabel& label);
bool is_nucleic(const AtomLabel& label);

enum class ResidueKind : std::uint8_t { other, water, protein, nucleic };

// The kind of each atom's residue. A residue with an unknown name takes the kind of the chain that
// it is bonded into. Without `bonds`, they are inferred from the positions.
std::vector<ResidueKind> residue_kinds(const Atoms& atoms, std::span<const Bond> bonds);

// The atom's name in capitals, with ' for the * of older files.
std::string plain_atom_name(const AtomLabel& label);

}  // namespace darkfield
