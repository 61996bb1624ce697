#include "fit/io/geometry_files.hpp"

#include "base/elements.hpp"
#include "base/text.hpp"
#include "io/molecules/molecule_files.hpp"
#include "io/molecules/pdb_record.hpp"
#include "io/text/atom_record.hpp"
#include "io/text/table.hpp"
#include "io/text/table_row.hpp"

namespace darkfield {
namespace {

// The .ac files of Amber's antechamber: ATOM, serial, name, residue and its number; then x, y, z,
// charge and type from column 31.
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

}  // namespace

bool is_geometry_file(const Path& path) {
  if (is_among(format_extension(path), ".xyz .xyzq .ac")) return true;
  const MoleculeFile kind = molecule_file_kind(path);
  return kind == MoleculeFile::topology || kind == MoleculeFile::structure;
}

void read_geometries(const Path& path, Observer& observer, const std::function<void(Atoms)>& take) {
  const auto complete = [&](Atoms atoms) {
    atoms.charges.resize(atoms.positions.size());
    atoms.labels.resize(atoms.positions.size());
    guess_unknown_elements(atoms.labels);
    take(std::move(atoms));
  };
  const std::string extension = format_extension(path);
  const ReplacedCells unused(true);
  if (extension != ".xyz" && extension != ".ac") return complete(read_structure(path, observer));
  LineReader reader(path);
  if (extension == ".ac") return complete(read_antechamber(reader));
  TableReader frames(reader, TableOf::geometry);
  do {
    Table frame = frames.read();
    if (frame.rows() == 0) fail("{}: the file is empty", reader.name());
    Atoms atoms{std::move(frame.positions), {}, {}, {}};
    for (const std::uint8_t element : frame.elements)
      atoms.labels.emplace_back().atomic_number = element;
    complete(std::move(atoms));
  } while (frames.has_more());
}

}  // namespace darkfield
