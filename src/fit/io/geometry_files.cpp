#include "fit/io/geometry_files.hpp"

#include "base/elements.hpp"
#include "base/text.hpp"
#include "fit/io/antechamber.hpp"
#include "io/molecules/molecule_files.hpp"
#include "io/text/table.hpp"

namespace darkfield {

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
