#include "io/molecules/molecule_formats.hpp"

#include <algorithm>
#include <cstdint>

#include "base/text.hpp"
#include "io/molecules/readers.hpp"
#include "io/molecules/repeated_atoms.hpp"
#include "io/npy.hpp"

namespace darkfield {
namespace {

template <auto kRead>
Topology read_as(const Path& path, Observer& observer, const MoleculeChoice& choice) {
  if constexpr (std::is_invocable_v<decltype(kRead), const Path&>) {
    return {kRead(path)};
  } else if constexpr (std::is_invocable_v<decltype(kRead), const Path&, Observer&>) {
    return expand_system(path.string(), kRead(path, observer));
  } else {
    LineReader reader(path);
    if constexpr (std::is_invocable_v<decltype(kRead), LineReader&>) {
      return {kRead(reader)};
    } else if constexpr (std::is_invocable_v<decltype(kRead), LineReader&, Observer&>) {
      return kRead(reader, observer);
    } else {
      return kRead(reader, observer, choice);
    }
  }
}

template <auto kOpen>
Coordinates open_as(const Path& path, Observer& observer, const TopologyHints& /*expected*/) {
  return kOpen(path, observer);
}

constexpr MoleculeFormat kPrmtopFormat{
    .kind = MoleculeFile::topology,
    .read = read_as<read_prmtop>,
    .for_coordinates = "an inpcrd or rst7 file, or a trajectory"},
    kTopFormat{.kind = MoleculeFile::topology,
               .read = read_as<read_top_system>,
               .for_coordinates = "a gro file, or an XTC or TRR trajectory"},
    kDataFormat{MoleculeFile::topology, read_as<read_lammps_data>},
    kTableFormat{MoleculeFile::charge_table, read_as<read_text_table>},
    kPdbFormat{MoleculeFile::structure, nullptr, open_as<open_pdb>},
    kMmcifFormat{MoleculeFile::structure, nullptr, open_as<open_mmcif>},
    kInpcrdFormat{MoleculeFile::structure, nullptr, open_inpcrd},
    kCardFormat{MoleculeFile::structure, nullptr, open_as<open_charmm_crd>},
    kMdcrdFormat{MoleculeFile::trajectory, nullptr, open_mdcrd, false, true},
    kNetcdfFormat{MoleculeFile::trajectory, nullptr, open_as<open_netcdf>},
    kDumpFormat{MoleculeFile::trajectory, nullptr, open_lammps_dump, true},
    kXyzFormat{MoleculeFile::structure, nullptr, open_as<open_xyz>, true};

template <auto kRead>
constexpr MoleculeFormat kSeveralMolecules{
    .kind = MoleculeFile::topology, .read = read_as<kRead>, .may_hold_several = true};

// Whether files of other formats take an extension too, so that the content must decide.
enum class Extension : std::uint8_t { own, shared, amber };

struct NamedFormat {
  std::string_view extensions;
  MoleculeFormat format;
  Extension use = Extension::own;
};

constexpr NamedFormat kMoleculeFormats[]{
    {".pqr", kSeveralMolecules<read_pqr>},
    {".pdbqt", kSeveralMolecules<read_pdbqt>},
    {".mol2", kSeveralMolecules<read_mol2>},
    {".psf", {MoleculeFile::topology, read_as<read_psf>}},
    {".prmtop .parm7 .parm", kPrmtopFormat, Extension::shared},
    {".tpr", {MoleculeFile::topology, read_as<read_tpr>}},
    {".top .itp", kTopFormat, Extension::shared},
    {".lmp .lammps", kDataFormat, Extension::shared},
    {".pdb", kPdbFormat},
    {".ent", kPdbFormat, Extension::shared},
    {".cif", kMmcifFormat},
    {".mmcif", kMmcifFormat, Extension::shared},
    {".gro", {MoleculeFile::structure, nullptr, open_as<open_gro>}},
    {".inpcrd .rst7 .rst .restrt .crd", kInpcrdFormat, Extension::amber},
    {".ncrst", {MoleculeFile::structure, nullptr, open_as<open_netcdf>}, Extension::shared},
    {".cor", kCardFormat, Extension::shared},
    {".coor", {MoleculeFile::structure, nullptr, open_as<open_namd_coor>}, Extension::shared},
    {".xsc", {MoleculeFile::cell}, Extension::shared},
    {".dcd", {MoleculeFile::trajectory, nullptr, open_as<open_dcd>}},
    {".xtc", {MoleculeFile::trajectory, nullptr, open_as<open_xtc>}},
    {".trr", {MoleculeFile::trajectory, nullptr, open_as<open_trr>}},
    {".nc .ncdf .netcdf", kNetcdfFormat, Extension::amber},
    {".mdcrd .trj .crdbox", kMdcrdFormat, Extension::amber},
    {".lammpstrj .lammpsdump .dump", kDumpFormat, Extension::shared},
    {".extxyz .exyz", kXyzFormat, Extension::shared},
    {".txt .dat .xyz .xyzq .csv .tsv", kTableFormat, Extension::shared},
    {".npy", {MoleculeFile::charge_table, read_as<read_npy_table>}},
};

// Formats that are refused by name.
struct UnreadFormat {
  std::string_view extensions, name, advice;
};

constexpr std::string_view kByMdanalysis = "write its frames as DCD or XTC with MDAnalysis";
constexpr UnreadFormat kUnreadFormats[]{
    {".sdf .sd .mol", "SDF has only formal charges, and",
     "assign partial charges with: obabel IN -O OUT.mol2 --partialcharge gasteiger"},
    {".tng", "TNG", "convert it with: gmx trjconv -f IN -o OUT.xtc"},
    {".cpt", "a GROMACS checkpoint", "convert it with: gmx trjconv -f IN -s topol.tpr -o OUT.gro"},
    {".g96", "GROMOS-96", "convert it with: gmx trjconv -f IN -s topol.tpr -o OUT.gro"},
    {".tpa .tpb", "a run input of GROMACS 3", "give the .top file with a .gro file"},
    {".h5md .h5", "a trajectory in HDF5, such as H5MD,", kByMdanalysis},
    {".gsd", "GSD", kByMdanalysis},
    {".trz", "TRZ", kByMdanalysis},
    {".trc", "a GROMOS trajectory", kByMdanalysis},
    {".arc .txyz", "Tinker's format", kByMdanalysis},
    {".dms .cms .mae .maeff", "the format of Desmond and Maestro",
     "convert it with InterMol, or save it as MOL2"},
    {".dtr .stk", "a Desmond trajectory", "write its frames as DCD with VMD"},
    {".mmtf .bcif", "binary mmCIF or MMTF", "use the entry's .cif file"},
    {".traj", "an ASE trajectory", "convert it with: ase convert IN OUT.extxyz"},
    {".binpos", "BINPOS", "convert it with: cpptraj -p TOPOLOGY -y IN -x OUT.nc"},
    {".restart", "a LAMMPS restart", "convert it with: lmp -restart2data IN OUT.data"},
};

// The first bytes of a file, unpacked. Looking into a pipe would consume them.
std::string start_of_file(const Path& path) {
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(path, ignored)) return "";
  std::string start(8192, '\0');
  try {
    start.resize(InputFile(path).read(start.data(), start.size()));
  } catch (const Error&) {
    return "";
  }
  if (start.starts_with("\xEF\xBB\xBF")) start.erase(0, 3);
  return start;
}

// The words of each line that has any, up to a comment.
std::vector<std::vector<std::string_view>> first_lines(std::string_view start) {
  std::vector<std::vector<std::string_view>> lines;
  for (std::size_t end = 0; end != std::string_view::npos; start.remove_prefix(end + 1)) {
    end = start.find_first_of("\r\n");
    split_words(start.substr(0, std::min(end, start.substr(0, end).find('#'))),
                lines.emplace_back());
    if (lines.back().empty()) lines.pop_back();
  }
  return lines;
}

bool is_lammps_data(std::string_view start) {
  if (start.find("atoms") == std::string_view::npos) return false;
  bool has_count = false, has_box = false;
  for (const auto& words : first_lines(start)) {
    has_count = has_count || (words.size() == 2 && words[1] == "atoms" && parse_integer(words[0]));
    has_box = has_box || is_among(words.back(), "xhi avec Atoms");
  }
  return has_count && has_box;
}

// CHARMM's cards, Amber's restarts and Amber's trajectories are all called .crd. The first two
// have a count after the title, and only CHARMM's rows then start with a serial.
std::optional<MoleculeFormat> crd_format(std::string_view start) {
  const auto lines = first_lines(start.substr(std::min(start.find_first_of("\r\n"), start.size())));
  for (std::size_t i = 0; i < lines.size(); ++i) {
    if (lines[i][0].starts_with('*')) continue;
    if (lines[i][0].ends_with("REMD") || (has_point(lines[i][0]) && !is_letter(lines[i][0][0])))
      return kMdcrdFormat;
    const auto& row = lines[std::min(i + 1, lines.size() - 1)];
    if (!parse_integer(lines[i][0])) break;
    const bool is_card =
        row.size() > 4 && !has_point(row[0]) && std::ranges::any_of(row[2], is_letter);
    return is_card ? kCardFormat : kInpcrdFormat;
  }
  return std::nullopt;
}

std::optional<MoleculeFormat> xyz_format(const Path& path, bool is_extended) {
  XyzContents contents;
  try {
    contents = peek_xyz(path);
  } catch (const Error&) {
    return std::nullopt;  // reading it gives the reason
  }
  if (!contents.has_cell && !contents.has_frames && !is_extended) return std::nullopt;
  MoleculeFormat format = kXyzFormat;
  if (!is_extended)
    format.kind = contents.has_charges ? MoleculeFile::charge_table : MoleculeFile::point_table;
  if (contents.has_frames) format.kind = MoleculeFile::trajectory;
  return format;
}

// For extensions that several formats share, and for those of none.
std::optional<MoleculeFormat> format_by_content(const Path& path, const std::string& extension,
                                                bool is_amber) {
  const std::string start = start_of_file(path);
  if (start.empty()) return std::nullopt;
  if (start.starts_with("CDF") && start[3] <= 5 &&
      (is_amber || start.find("AMBER") != std::string::npos)) {
    MoleculeFormat format = kNetcdfFormat;
    if (start.find("AMBERRESTART") != std::string::npos) format.kind = MoleculeFile::structure;
    return format;
  }
  if (is_amber && start.starts_with("\x89HDF")) return kNetcdfFormat;
  if (trim(start).starts_with("ITEM: ")) return kDumpFormat;
  if (start.find('\0') != std::string::npos) return std::nullopt;
  if (start.find("%FLAG ") != std::string::npos && trim(start).starts_with('%'))
    return kPrmtopFormat;
  if (extension == ".top" && start.find("%FLAG") != std::string::npos) return kPrmtopFormat;
  if (extension == ".coor") return kPdbFormat;
  if (is_among(extension, ".crd .mdcrd .trj .x")) return crd_format(start);
  if (is_lammps_data(start)) return kDataFormat;
  if (is_among(extension, ".xyz .xyzq .extxyz .exyz")) return xyz_format(path, extension[1] == 'e');
  return std::nullopt;
}

// Amber's files are often called just "prmtop" or "mdcrd".
std::string molecule_extension(const Path& path) {
  const std::string extension = format_extension(path), stem = lower(format_stem(path));
  return extension.empty() && is_among(stem, "prmtop inpcrd restrt mdcrd") ? '.' + stem : extension;
}

std::optional<MoleculeFormat> find_molecule_format(const Path& path) {
  const std::string extension = molecule_extension(path);
  const NamedFormat* named = std::ranges::find_if(kMoleculeFormats, [&](const NamedFormat& row) {
    return is_among(extension, row.extensions);
  });
  if (named == std::end(kMoleculeFormats)) return format_by_content(path, extension, false);
  if (named->use == Extension::own) return named->format;
  return format_by_content(path, extension, named->use == Extension::amber).value_or(named->format);
}

// Why a file of a known format is not read, or "".
std::string reason_unread(const Path& path) {
  const std::string extension = format_extension(path);
  for (const auto& [extensions, name, advice] : kUnreadFormats) {
    if (is_among(extension, extensions)) return fmt::format("{} is not read; {}", name, advice);
  }
  for (const auto& [packed, program] :
       {std::pair{".bz2", "bzip2"}, {".xz", "xz"}, {".zst", "zstd"}}) {
    const Path inner = path.stem();
    if (extension == packed && (find_molecule_format(inner) || !reason_unread(inner).empty() ||
                                is_among(format_extension(inner), ".data")))
      return fmt::format("of packed files only gzip is read, not {0}; unpack it with: {0} -d",
                         program);
  }
  return "";
}

// A fit claims structures, and should refuse these by name too.
MoleculeFile kind_of_unread(const Path& path) {
  return is_among(format_extension(path), ".sdf .sd .mol") ? MoleculeFile::structure
                                                           : MoleculeFile::trajectory;
}

MoleculeFile kind_of_table(const Path& path) {
  // Peeking at a pipe would consume its first rows.
  if (std::error_code ignored; !std::filesystem::is_regular_file(path, ignored))
    return MoleculeFile::charge_table;
  try {
    if (format_extension(path) == ".npy") {
      const std::vector<std::size_t> shape = read_npy_shape(path);
      if (shape.size() != 2 || shape[1] < 3 || shape[1] > 4) return MoleculeFile::none;
      return shape[1] == 4 ? MoleculeFile::charge_table : MoleculeFile::point_table;
    }
    LineReader reader(path);
    return text_table_has_charges(reader) ? MoleculeFile::charge_table : MoleculeFile::point_table;
  } catch (const Error&) {
    return MoleculeFile::charge_table;
  }
}

}  // namespace

MoleculeFormat molecule_format(const Path& path) {
  if (const auto format = find_molecule_format(path)) return *format;
  if (const std::string reason = reason_unread(path); !reason.empty())
    fail("{}: {}", path.string(), reason);
  if (format_extension(path) == ".data") return kDataFormat;
  std::string known;
  for (const auto& format : kMoleculeFormats) known += fmt::format(" {}", format.extensions);
  fail("{}: not a known kind of molecule file; the extensions are{} .data", path.string(), known);
}

MoleculeFile molecule_file_kind(const Path& path) {
  const auto format = find_molecule_format(path);
  if (!format) return reason_unread(path).empty() ? MoleculeFile::none : kind_of_unread(path);
  return format->kind == MoleculeFile::charge_table && format->read != nullptr ? kind_of_table(path)
                                                                               : format->kind;
}

Coordinates open_coordinates(const Path& path, Observer& observer, const TopologyHints& expected) {
  const MoleculeFormat format = molecule_format(path);
  if (format.open != nullptr) {
    Coordinates all = format.open(path, observer, expected);
    auto kept = first_locations(path.string(), all.labels, all.locations, observer);
    return kept.empty() ? std::move(all) : some_atoms_of(std::move(all), std::move(kept));
  }
  Topology atoms = format.read != nullptr ? format.read(path, observer, {}) : Topology();
  if (atoms.positions.empty()) fail_without_coordinates(path);
  return single_frame({std::move(atoms.positions), std::nullopt});
}

void fail_without_coordinates(const Path& path) {
  fail("{}: the file has no coordinates; add {}", path.string(),
       molecule_format(path).for_coordinates);
}

}  // namespace darkfield
