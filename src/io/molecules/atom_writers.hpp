// Writing atoms as PDB or PQR. Atoms without labels are named X, each in a residue UNK.
#pragma once

#include "base/atoms.hpp"
#include "base/output_file.hpp"

namespace darkfield {

// Serials wrap after 99,999 and residue numbers after 9,999. A coordinate that does not fit its
// columns is an Error.
void write_pdb(OutputFile& file, const Atoms& atoms);

// With blanks between all fields, so nothing wraps.
void write_pqr(OutputFile& file, const Atoms& atoms);

}  // namespace darkfield
