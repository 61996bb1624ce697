#include "fit/io/antechamber.hpp"

#include "base/elements.hpp"
#include "io/molecules/pdb_record.hpp"
#include "io/text/atom_record.hpp"
#include "io/text/table_row.hpp"

namespace darkfield {

// ATOM, serial, name, residue and its number; then x, y, z, charge and type from column 31.
Atoms read_antechamber(LineReader& reader) {
  constexpr std::size_t kNumbersAt = 30;
  Atoms atoms;
  TableRow row;
  std::string spaced;
  for (std::string_view line; reader.next(line);) {
    if (!is_atom_line(line)) continue;
    line = aligned_atom_line(reader, line, spaced);
    check_atom_count(reader, atoms.size() + 1);
    const Cells words = row.split(line.substr(kNumbersAt));
    if (words.size() < 4) reader.fail("expected x, y, z and a charge from column 31");
    atoms.positions.push_back(read_position(reader, words[0], words[1], words[2]));
    atoms.charges.push_back(read_charge(reader, words[3]));
    AtomLabel& label = atoms.labels.emplace_back();
    label.name = ShortName(columns(line, 13, 17));
    label.residue_name = ShortName(columns(line, 18, 21));
    read_residue(columns(line, 22, 26), label);
    if (words.size() > 4) label.atomic_number = element_from_gaff_type(words[4]);
  }
  if (atoms.labels.empty()) fail("{}: no ATOM lines, so no atoms", reader.name());
  return atoms;
}

}  // namespace darkfield
