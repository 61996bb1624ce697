// Writing atoms as PDB, PQR or GRO. Atoms without labels are named X, each in a residue UNK.
#pragma once

#include <optional>

#include "base/atoms.hpp"
#include "base/cell.hpp"
#include "base/output_file.hpp"

namespace darkfield {

// Serials wrap after 99,999 and residue numbers after 9,999. A coordinate that does not fit its
// columns is an Error.
void write_pdb(OutputFile& file, const Atoms& atoms);

// With blanks between all fields, so nothing wraps.
void write_pqr(OutputFile& file, const Atoms& atoms);

// In the format of `name`: .pdb, .pqr or .gro. All three have a along x and b in the xy plane, so
// the atoms are turned about zero with a cell that lies otherwise.
void write_system(OutputFile& file, const Path& name, Atoms atoms, const std::optional<Cell>& cell);

}  // namespace darkfield
