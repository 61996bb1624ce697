// A GROMACS topology as tpr and top files hold it: types of molecule, and how many of each.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "io/molecules/topology.hpp"

namespace darkfield {

// A harmonic restraint that is no longer than this, in nm, stands for a covalent bond.
inline constexpr double kLongestLink = 0.25;

struct MoleculeType {
  std::string name;
  std::vector<double> charges;
  std::vector<AtomLabel> labels;
  std::vector<Bond> bonds;  // those from which GROMACS makes exclusions, and SETTLE's
  // A virtual site and its first parent, a shell and its atom, other constraints, and short
  // restraints. Each becomes a bond only if no bonds join its atoms yet.
  std::vector<Bond> links;
};

struct GromacsSystem {
  struct Block {
    std::size_t type, count;
  };
  std::vector<MoleculeType> types;
  std::vector<Block> blocks;
  std::vector<Bond> links;  // between molecules

  double atoms() const;
};

// Residues are numbered as GROMACS does it: molecules of one residue count on from the others.
Topology expand_system(const std::string& file, GromacsSystem system);

// The file's atomic number if it has one, or else by mass and name.
std::uint8_t gromacs_element(std::int64_t atomic_number, double mass, const AtomLabel& label);

}  // namespace darkfield
