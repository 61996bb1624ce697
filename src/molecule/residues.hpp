// Classifies residues as protein, nucleic acid, water, ion or lipid: by name, and by their atoms
// and bonds.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "base/atoms.hpp"

namespace darkfield {

class Structure;

// By the names that the PDB, Amber, CHARMM, GROMACS and pdb2pqr give residues.
bool is_water(const AtomLabel& label);
// Amino acids in any protonation state, also with Amber's terminal prefixes, and their caps.
bool is_protein(const AtomLabel& label);
bool is_nucleic(const AtomLabel& label);
bool is_ion(const AtomLabel& label);
bool is_lipid(const AtomLabel& label);
// From a file without names of residues, such as LAMMPS's.
bool is_nameless(const AtomLabel& label);

// Like residue_end, but copies of a molecule that share a number are residues of their own.
std::size_t listed_residue_end(std::span<const AtomLabel> labels, std::size_t begin);

enum class ResidueKind : std::uint8_t { other, water, protein, nucleic, ion, lipid };

// The kind of each atom's residue. A residue with an unknown name takes the kind of the chain that
// it is bonded into, or of the molecule that its bonds make.
std::vector<ResidueKind> residue_kinds(const Structure& structure);

// Whether any of `atoms`, which increase, is of water. It is much quicker than finding the kinds.
bool has_water(const Structure& structure, std::span<const std::uint32_t> atoms);

// By a molecule's elements and bonds alone. Peptides are sought only among nameless atoms.
ResidueKind kind_by_bonds(const Structure& structure, std::span<const std::uint32_t> molecule);

// The atom's name in capitals, with ' for the * of older files.
std::string plain_atom_name(const AtomLabel& label);

}  // namespace darkfield
