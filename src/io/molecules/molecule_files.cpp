#include "io/molecules/molecule_files.hpp"

#include <cmath>

#include "base/elements.hpp"
#include "base/readable.hpp"
#include "base/text.hpp"
#include "io/molecules/atom_order.hpp"
#include "io/molecules/readers.hpp"
#include "io/molecules/repeated_atoms.hpp"
#include "io/npy.hpp"

namespace darkfield {
namespace {

template <auto kRead>
Topology from_lines(const Path& path, Observer& observer, const MoleculeChoice& choice) {
  LineReader reader(path);
  if constexpr (std::is_invocable_v<decltype(kRead), LineReader&>) {
    return {kRead(reader)};
  } else {
    return kRead(reader, observer, choice);
  }
}

Topology from_npy(const Path& path, Observer& /*observer*/, const MoleculeChoice& /*choice*/) {
  return {read_npy_table(path)};
}

// A format has one of the two functions.
struct Format {
  std::string_view extensions;
  MoleculeFile kind;
  Topology (*read)(const Path&, Observer&, const MoleculeChoice&);
  Coordinates (*open)(const Path&, Observer&);
};

constexpr std::array<Format, 12> kFormats{{
    {".pqr", MoleculeFile::topology, from_lines<read_pqr>, nullptr},
    {".pdbqt", MoleculeFile::topology, from_lines<read_pdbqt>, nullptr},
    {".mol2", MoleculeFile::topology, from_lines<read_mol2>, nullptr},
    {".psf", MoleculeFile::topology, from_lines<read_psf>, nullptr},
    {".prmtop .parm7 .top", MoleculeFile::topology, from_lines<read_prmtop>, nullptr},
    {".pdb .ent", MoleculeFile::structure, nullptr, open_pdb},
    {".cif .mmcif", MoleculeFile::structure, nullptr, open_mmcif},
    {".inpcrd .rst7 .rst .restrt .crd", MoleculeFile::structure, nullptr, open_inpcrd},
    {".dcd", MoleculeFile::trajectory, nullptr, open_dcd},
    {".xtc", MoleculeFile::trajectory, nullptr, open_xtc},
    {".txt .dat .xyz .xyzq .csv .tsv", MoleculeFile::charge_table, from_lines<read_text_table>,
     nullptr},
    {".npy", MoleculeFile::charge_table, from_npy, nullptr},
}};

const Format* find_format(const Path& path) {
  const std::string extension = format_extension(path);
  for (const Format& format : kFormats) {
    if (is_among(extension, format.extensions)) return &format;
  }
  return nullptr;
}

const Format& format_of(const Path& path) {
  if (const Format* format = find_format(path)) return *format;
  std::string known;
  for (const Format& format : kFormats) known += fmt::format(" {}", format.extensions);
  fail("{}: not a known kind of molecule file; the extensions are{}", path.string(), known);
}

[[noreturn]] void fail_without_coordinates(const Path& path) {
  fail("{}: the file has no coordinates; add {}, or a DCD or XTC trajectory", path.string(),
       format_extension(path) == ".psf" ? "a PDB file" : "an inpcrd or rst7 file");
}

[[noreturn]] void fail_without_charges(const Path& path) {
  std::string_view advice =
      "add the PSF or prmtop that goes with it, or make a PQR file with pdb2pqr";
  if (format_extension(path) == ".mol2") {
    advice = "assign them with antechamber or Open Babel, or with pdb2pqr for a protein";
  } else if (format_of(path).kind == MoleculeFile::charge_table) {
    advice = "add a fourth column q, or the topology that goes with it";
  }
  fail("{}: the file has no partial charges; {}", path.string(), advice);
}

Coordinates open_coordinates(const Path& path, Observer& observer) {
  const Format& format = format_of(path);
  if (format.open != nullptr) {
    Coordinates all = format.open(path, observer);
    auto kept = first_locations(path.string(), all.labels, all.locations, observer);
    return kept.empty() ? std::move(all) : some_atoms_of(std::move(all), std::move(kept));
  }
  Topology atoms = format.read(path, observer, {});
  if (atoms.positions.empty()) fail_without_coordinates(path);
  return single_frame({std::move(atoms.positions), std::nullopt});
}

// Keeps one file open at a time, as there may be thousands.
class JoinedTrajectory : public Trajectory {
 public:
  explicit JoinedTrajectory(std::optional<OrderCheck> order) : order_(std::move(order)) {}

  const std::optional<OrderCheck>& order() const { return order_; }

  void append(const Path& path, Coordinates part) {
    paths_.push_back(path);
    starts_.push_back(starts_.back() + part.trajectory->frames());
    if (paths_.size() == 1) open_ = std::move(part);
  }

  std::size_t frames() const override { return starts_.back(); }

  void read(std::size_t index, Frame& frame) override {
    const std::size_t part =
        std::upper_bound(starts_.begin(), starts_.end(), index) - starts_.begin() - 1;
    if (part != open_part_) {
      Observer warned_already;
      Coordinates next = open_coordinates(paths_.at(part), warned_already);
      if (next.atoms != open_.atoms ||
          next.trajectory->frames() < starts_[part + 1] - starts_[part]) {
        fail("{}: the file has changed since it was opened", paths_[part].string());
      }
      open_ = std::move(next);
      open_part_ = part;
    }
    open_.trajectory->read(index - starts_[part], frame);
    if (order_) order_->check_some_bonds(paths_[part].string(), index - starts_[part], frame);
  }

 private:
  std::optional<OrderCheck> order_;
  std::vector<Path> paths_;
  std::vector<std::size_t> starts_{0};  // each file's first frame, and then the total
  Coordinates open_;
  std::size_t open_part_ = 0;
};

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

// Fills in what the file with the charges leaves out: chains and elements, or all of the labels.
void borrow_labels(std::vector<AtomLabel> from, Topology& topology) {
  std::vector<AtomLabel>& labels = topology.labels;
  if (labels.empty()) {
    labels = std::move(from);
    return;
  }
  const auto has_chain = [](const AtomLabel& label) { return label.chain != ShortName(); };
  const bool chains = std::any_of(labels.begin(), labels.end(), has_chain);
  for (std::size_t i = 0; i < from.size(); ++i) {
    if (!chains) labels[i].chain = from[i].chain;
    if (labels[i].atomic_number == 0 && !topology.has_masses)
      labels[i].atomic_number = from[i].atomic_number;
  }
}

void complete_elements(Topology& atoms) {
  if (!atoms.has_masses) guess_unknown_elements(atoms.labels);
  if (!atoms.radii.empty()) return;
  for (const AtomLabel& label : atoms.labels)
    atoms.radii.push_back(vdw_radius(label.atomic_number));
}

struct Roles {
  std::vector<Path> charges, structures, trajectories;
};

Roles assign_roles(std::span<const Path> files) {
  Roles roles;
  for (const Path& path : files) {
    format_of(path);  // refuses an unknown extension
    const MoleculeFile kind = molecule_file_kind(path);
    if (kind == MoleculeFile::trajectory) {
      roles.trajectories.push_back(path);
    } else if (kind == MoleculeFile::structure || kind == MoleculeFile::point_table) {
      roles.structures.push_back(path);
    } else {
      roles.charges.push_back(path);
    }
  }
  return roles;
}

// Checks each file of coordinates against `topology`, and sets its positions to the first frame.
std::unique_ptr<Trajectory> join_coordinates(const Roles& roles, Topology& topology,
                                             bool check_order, Observer& observer) {
  const std::string source = roles.charges[0].string();
  auto joined = std::make_unique<JoinedTrajectory>(
      check_order ? std::optional(OrderCheck(source, topology)) : std::nullopt);
  const std::optional<OrderCheck>& order = joined->order();
  const auto add = [&](const Path& path, bool for_frames) {
    const std::string file = path.string();
    Coordinates part = open_coordinates(path, observer);
    if (part.atoms != topology.size()) {
      fail("{} has {}, but {} has {}{}", source, counted(topology.size(), "atom"), file,
           readable_count(part.atoms),
           part.labels.empty() ? "" : "; to probe at its atoms, write points.file=" + file);
    }
    if (order) order->check_labels(topology, file, part.labels);
    borrow_labels(std::move(part.labels), topology);
    if (!for_frames) return;
    Frame first;
    part.trajectory->read(0, first);
    refuse_nanometres(file, topology.labels, first.positions);
    if (order) order->check_bonds(topology.labels, file, first);
    if (joined->frames() == 0) topology.positions = std::move(first.positions);
    joined->append(path, {part.atoms, std::move(part.trajectory), {}});
  };
  for (const Path& path : roles.structures) add(path, roles.trajectories.empty());
  for (const Path& path : roles.trajectories) add(path, true);
  return joined;
}

std::unique_ptr<Trajectory> own_frames(const Path& path, Topology& topology) {
  if (topology.positions.empty()) fail_without_coordinates(path);
  std::vector<Frame> frames;
  frames.push_back({topology.positions, std::nullopt});
  for (auto& pose : topology.later_poses) frames.push_back({std::move(pose), std::nullopt});
  return stored_frames(std::move(frames), {}).trajectory;
}

Atoms first_frame_of(const Path& path, Coordinates coordinates, Observer& observer) {
  if (const std::size_t frames = coordinates.trajectory->frames(); frames > 1) {
    observer.warn(fmt::format("{}: the file has {}; using the first", path.string(),
                              counted(frames, "frame")));
  }
  Frame first;
  coordinates.trajectory->read(0, first);
  return {std::move(first.positions), {}, {}, std::move(coordinates.labels)};
}

}  // namespace

MoleculeFile molecule_file_kind(const Path& path) {
  const Format* format = find_format(path);
  if (format == nullptr) return MoleculeFile::none;
  if (format->kind != MoleculeFile::charge_table) return format->kind;
  // Peeking at a pipe would consume its first rows.
  if (std::error_code ignored; !std::filesystem::is_regular_file(path, ignored))
    return format->kind;
  try {
    if (format->read == from_npy) {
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

Molecule open_molecule(std::span<const Path> files, Observer& observer,
                       const MoleculeChoice& choice) {
  if (files.empty()) fail("no molecule file was given");
  const Roles roles = assign_roles(files);
  if (roles.charges.empty()) {
    InputFile must_exist(files[0]);
    fail_without_charges(files[0]);
  }
  const Path& source = roles.charges[0];
  if ((choice.index || choice.all) && !is_among(format_extension(source), ".pqr .pdbqt .mol2"))
    fail("{}: molecule= picks from a PQR, PDBQT or MOL2 file; use frames=", source.string());
  Topology atoms = format_of(source).read(source, observer, choice);
  if (roles.charges.size() > 1) {
    const Path& second = roles.charges[1];
    format_of(second).read(second, observer, {.all = true});  // a fault in it is the better message
    fail("{} and {} are both files of charges; give one, or use one as targets with points.file={}",
         source.string(), second.string(), second.string());
  }
  if (atoms.charges.empty()) fail_without_charges(source);
  refuse_masses(source, atoms.charges);
  refuse_nanometres(source.string(), atoms.labels, atoms.positions);

  auto trajectory = files.size() > 1 ? join_coordinates(roles, atoms, choice.check_order, observer)
                                     : own_frames(source, atoms);
  complete_elements(atoms);
  std::vector<Bond> bonds = std::move(atoms.bonds);
  return {std::move(atoms), std::move(trajectory), std::move(bonds)};
}

Atoms read_structure(const Path& path, Observer& observer) {
  const Format& format = format_of(path);
  Atoms atoms = format.open != nullptr
                    ? first_frame_of(path, open_coordinates(path, observer), observer)
                    : format.read(path, observer, {});
  refuse_nanometres(path.string(), atoms.labels, atoms.positions);
  if (atoms.positions.empty()) fail("{}: the file has no coordinates to use", path.string());
  return atoms;
}

std::vector<Vec3> read_points(const Path& path, Observer& observer) {
  const Format& format = format_of(path);
  if (format.read == from_npy) return read_npy_points(path);
  if (format.kind == MoleculeFile::charge_table) {
    LineReader reader(path);
    return read_text_points(reader);
  }
  if (format.open == nullptr) return read_structure(path, observer).positions;
  Atoms atoms = first_frame_of(path, format.open(path, observer), observer);
  refuse_nanometres(path.string(), atoms.labels, atoms.positions);
  return std::move(atoms.positions);
}

}  // namespace darkfield
