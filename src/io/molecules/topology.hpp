// The contents of a file with charges, and the choice of one molecule from it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/atoms.hpp"
#include "base/covalent.hpp"
#include "base/observer.hpp"

namespace darkfield {

struct Topology : Atoms {
  std::vector<Bond> bonds = {};                     // empty where the file lists none
  std::vector<std::vector<Vec3>> later_poses = {};  // only if frames were asked for
  bool has_masses = false;  // if so, element 0 is a bead or virtual site, whatever its name
};

// The keys of [atoms] that affect how its files are read.
struct MoleculeChoice {
  bool has_keys = false;  // false where a file is read for points, a fit or a network
  std::optional<std::size_t> index = {};  // molecule=N
  bool all = false;                       // molecule=all
  bool frames = false;                    // whether frames= is given
  bool check_order = true;
};

// The atoms between two records such as MODEL, END or @<TRIPOS>MOLECULE.
struct FilePart : Topology {
  long line = 0;               // where it starts
  bool declared = false;       // whether a record opens it as a model or molecule
  std::string locations = {};  // each atom's alternate location, if the format has that column
};

// Takes the first of several poses of one molecule, and concatenates parts that only END separates.
// A library of molecules, or duplicated atoms, are an Error unless `choice` resolves them.
Topology choose_molecule(const std::string& file, std::vector<FilePart> parts,
                         const MoleculeChoice& choice, Observer& observer);

}  // namespace darkfield
