// The columns of an ATOM or HETATM line, which PDB, PDBQT and antechamber share.
#pragma once

#include <string_view>

#include "base/atoms.hpp"
#include "base/input_file.hpp"

namespace darkfield {

bool is_atom_line(std::string_view line);
// Whether the line is the record `name`, such as "END" but not "ENDROOT".
bool is_record(std::string_view line, std::string_view name);

// `line` less the shift that a serial of more than five digits causes in some files. Tabs become
// blanks, in `spaced`. Throws an Error if it cannot be in fixed columns.
std::string_view aligned_atom_line(const LineReader& reader, std::string_view line,
                                   std::string& spaced);

// These take an aligned line. The label has what stands before the coordinates.
bool is_hetero_line(std::string_view line);
// The letter of the alternate location, or a blank.
inline char pdb_location(std::string_view line) {
  return line[16];
}
Vec3 read_pdb_position(const LineReader& reader, std::string_view line);
AtomLabel read_pdb_label(std::string_view line);

}  // namespace darkfield
