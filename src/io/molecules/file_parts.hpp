// Making one molecule of the models, poses or joined files in a PQR, PDBQT or MOL2 file.
#pragma once

#include <string>
#include <vector>

#include "base/observer.hpp"
#include "io/molecules/topology.hpp"

namespace darkfield {

// The atoms between two records such as MODEL, END or @<TRIPOS>MOLECULE.
struct FilePart : Topology {
  long line = 0;               // where it starts
  bool declared = false;       // whether a record opens it as a model or molecule
  std::string locations = {};  // each atom's alternate location, if the format has that column
};

// Of poses of one molecule, takes the first. Joins parts that only END separates. Throws an Error
// for a library, and for atoms that are listed twice, unless `choice` settles it.
Topology choose_molecule(const std::string& file, std::vector<FilePart> parts,
                         const MoleculeChoice& choice, Observer& observer);

}  // namespace darkfield
