#include "io/molecules/molecule_files.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/elements.hpp"
#include "base/readable.hpp"
#include "base/text.hpp"
#include "io/molecules/atom_order.hpp"
#include "io/molecules/join_coordinates.hpp"
#include "io/molecules/molecule_formats.hpp"
#include "io/molecules/readers.hpp"
#include "io/molecules/repeated_atoms.hpp"

namespace darkfield {
namespace {

[[noreturn]] void fail_without_charges(const Path& path) {
  const MoleculeFormat format = molecule_format(path);
  const std::string extension = format_extension(path);
  std::string_view advice =
      "add the PSF or prmtop that goes with it, or make a PQR file with pdb2pqr";
  if (extension == ".mol2") {
    advice = "assign them with antechamber or Open Babel, or with pdb2pqr for a protein";
  } else if (is_among(extension, ".gro .xtc .trr")) {
    advice = "add the .tpr or .top file that goes with it";
  } else if (format.kind == MoleculeFile::charge_table) {
    advice = "add a fourth column q, or the topology that goes with it";
  } else if (format.frames_may_have_charges) {
    advice = "write it with a column of charges, or add the topology that goes with it";
  } else if (format.kind == MoleculeFile::topology) {
    advice = "use the atom style full or charge, or add a dump with a column q";
  }
  fail("{}: the file has no partial charges; {}", path.string(), advice);
}

// Rounded masses, such as 1 and 12, could be charges.
void refuse_masses(const Path& path, std::span<const double> charges) {
  const auto is_mass = [](double value) { return value > 0.9 && element_from_mass(value) != 0; };
  const auto is_whole = [](double value) { return value == std::round(value); };
  if (!std::ranges::all_of(charges, is_mass) || std::ranges::all_of(charges, is_whole) ||
      std::ranges::max(charges) < 10) {
    return;
  }
  fail("{}: every charge is the mass of an element, such as {:g}; put the charges in their place",
       path.string(), std::ranges::max(charges));
}

bool may_hold_several(const Path& path) {
  return molecule_format(path).may_hold_several;
}

Topology read_charges(const Path& path, Observer& observer, const MoleculeChoice& choice) {
  Topology atoms = molecule_format(path).read(path, observer, choice);
  if (atoms.charges.empty() && atoms.ids.empty()) fail_without_charges(path);
  refuse_masses(path, atoms.charges);
  refuse_nanometres(path.string(), atoms.labels, atoms.positions);
  return atoms;
}

// The first letters of a file's name, or its last if another name begins alike.
ShortName segment_of(const Path& path, std::span<const Path> files) {
  const std::string stem = format_stem(path);
  const bool is_clear = std::ranges::none_of(files, [&](const Path& other) {
    return format_stem(other) != stem && ShortName(format_stem(other)) == ShortName(stem);
  });
  return is_clear ? ShortName(stem) : ShortName::from_end(stem);
}

// A protein and its ligands, each in a file. A file's name becomes its atoms' segment.
Topology read_side_by_side(std::span<const Path> files, Observer& observer, MoleculeChoice choice) {
  choice.among_files = true;
  std::vector<FilePart> parts;
  std::size_t poses = 0;
  for (const Path& path : files) {
    FilePart part{read_charges(path, observer, choice)};
    for (std::size_t i = 0; i < parts.size(); ++i) {
      const Path& other = files[i];
      const bool can_join = may_hold_several(other) && may_hold_several(path);
      if (can_join && !positions_overlap(parts[i].positions, part.positions) &&
          !positions_overlap(part.positions, parts[i].positions)) {
        continue;
      }
      fail(
          "{0} and {1} are both files of charges{2}; give one, or use one as targets with "
          "points.file={1}",
          other.string(), path.string(), can_join ? ", and their atoms overlap" : "");
    }
    if (poses > 0 && !part.later_poses.empty() && part.later_poses.size() != poses)
      fail("{}: the file has another number of poses than one before it", path.string());
    poses = std::max(poses, part.later_poses.size());
    complete_elements(part);
    const ShortName segment = segment_of(path, files);
    for (AtomLabel& label : part.labels) label.segment = segment;
    parts.push_back(std::move(part));
  }
  std::vector<Frame> later(poses);
  for (std::size_t pose = 0; pose < poses; ++pose) {
    later[pose].cell = parts[0].stated.cell;
    later[pose].cell_kind = parts[0].stated.kind;
    for (const FilePart& part : parts) {
      const auto& own =
          part.later_poses.empty() ? part.positions : part.later_poses[pose].positions;
      later[pose].positions.insert(later[pose].positions.end(), own.begin(), own.end());
    }
  }
  Topology whole = joined_parts(parts);
  whole.later_poses = std::move(later);
  return whole;
}

// Without a file of charges, the first dump or XYZ file gives them.
Topology topology_of_frames(std::span<const Path> paths, FrameFiles& files, Observer& observer) {
  const auto source = std::ranges::find_if(
      paths, [](const Path& path) { return molecule_format(path).frames_may_have_charges; });
  if (source == paths.end()) {
    InputFile must_exist(paths[0]);
    fail_without_charges(paths[0]);
  }
  Coordinates file = open_coordinates(*source, observer);
  Frame first;
  file.trajectory->read(0, first);
  if (first.charges.empty()) fail_without_charges(*source);
  refuse_masses(*source, first.charges);
  Topology atoms{
      {std::move(first.positions), std::move(first.charges), {}, std::exchange(file.labels, {})}};
  atoms.stated = {first.cell, first.cell_kind, first.corner};
  atoms.ids = file.ids;
  files.open.emplace(*source, std::move(file));
  return atoms;
}

Molecule with_own_frames(const Path& path, Topology atoms) {
  if (atoms.positions.empty()) fail_without_coordinates(path);
  std::vector<Frame> frames = std::move(atoms.later_poses);
  frames.insert(frames.begin(),
                {atoms.positions, atoms.stated.cell, atoms.stated.kind, atoms.stated.corner});
  complete_elements(atoms);
  std::vector<Bond> bonds = std::move(atoms.bonds);
  return {std::move(atoms), stored_frames(std::move(frames), {}).trajectory, std::move(bonds)};
}

Topology first_frame_of(const Path& path, Coordinates coordinates, Observer& observer) {
  if (const std::size_t frames = coordinates.trajectory->frames(); frames > 1) {
    observer.warn(fmt::format("{}: the file has {}; using the first", path.string(),
                              counted(frames, "frame")));
  }
  Frame first;
  coordinates.trajectory->read(0, first);
  Topology atoms{
      {std::move(first.positions), std::move(first.charges), {}, std::move(coordinates.labels)}};
  atoms.stated = {first.cell, first.cell_kind, first.corner};
  return atoms;
}

}  // namespace

Molecule open_molecule(std::span<const Path> files, Observer& observer,
                       const MoleculeChoice& choice) {
  if (files.empty()) fail("no molecule file was given");
  const ReplacedCells replaced(choice.replaces_cell);
  std::vector<Path> charges;
  FrameFiles frames;
  for (const Path& path : files) {
    const MoleculeFormat format = molecule_format(path);
    if (format.kind == MoleculeFile::cell) {
      frames.cells.push_back(path);
    } else if (format.kind == MoleculeFile::trajectory) {
      frames.trajectories.push_back(path);
    } else if (format.open != nullptr || molecule_file_kind(path) == MoleculeFile::point_table) {
      frames.structures.push_back(path);
    } else {
      charges.push_back(path);
    }
  }
  Topology atoms;
  if (charges.empty()) atoms = topology_of_frames(files, frames, observer);
  const Path source = charges.empty() ? frames.open->first : charges[0];
  if ((choice.index || choice.all) && !may_hold_several(source))
    fail("{}: molecule= picks from a PQR, PDBQT or MOL2 file; use frames=", source.string());
  if (charges.size() == 1) atoms = read_charges(source, observer, choice);
  if (charges.size() > 1) atoms = read_side_by_side(charges, observer, choice);

  std::string name = source.string();
  for (std::size_t i = 1; i < charges.size(); ++i) name += " with " + charges[i].string();
  const bool has_frames = !frames.structures.empty() || !frames.trajectories.empty();
  if (!has_frames && frames.cells.size() > 1)
    fail("{}: there is one frame, so give one .xsc file", frames.cells[1].string());
  if (!has_frames && !frames.cells.empty()) atoms.stated = read_xsc(frames.cells.back());
  Molecule molecule =
      has_frames ? join_coordinates(name, std::move(atoms), std::move(frames), choice, observer)
                 : with_own_frames(source, std::move(atoms));
  if (molecule.atoms.charges.empty()) fail_without_charges(source);
  return molecule;
}

Topology read_structure(const Path& path, Observer& observer) {
  const MoleculeFormat format = molecule_format(path);
  Topology atoms = format.read == nullptr
                       ? first_frame_of(path, open_coordinates(path, observer), observer)
                       : format.read(path, observer, {});
  refuse_nanometres(path.string(), atoms.labels, atoms.positions);
  if (atoms.positions.empty()) fail("{}: the file has no coordinates to use", path.string());
  return atoms;
}

std::vector<Vec3> read_points(const Path& path, Observer& observer) {
  const ReplacedCells unused(true);
  const MoleculeFormat format = molecule_format(path);
  if (format.open != nullptr) {
    Atoms atoms = first_frame_of(path, format.open(path, observer, {}), observer);
    refuse_nanometres(path.string(), atoms.labels, atoms.positions);
    return std::move(atoms.positions);
  }
  if (format.kind != MoleculeFile::charge_table) return read_structure(path, observer).positions;
  if (format_extension(path) == ".npy") return read_npy_points(path);
  LineReader reader(path);
  return read_text_points(reader);
}

}  // namespace darkfield
