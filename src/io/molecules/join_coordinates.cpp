#include "io/molecules/join_coordinates.hpp"

#include <algorithm>
#include <cmath>
#include <exception>

#include "base/elements.hpp"
#include "base/labels.hpp"
#include "base/readable.hpp"
#include "io/molecules/joined_trajectory.hpp"
#include "io/molecules/molecule_formats.hpp"
#include "io/molecules/repeated_atoms.hpp"
#include "io/trajectories/lammps.hpp"

namespace darkfield {
namespace {

// Fills in what the file with the charges leaves out: chains and elements, or all of the names.
void borrow_labels(std::vector<AtomLabel> from, Topology& topology) {
  std::vector<AtomLabel>& labels = topology.labels;
  if (from.empty()) return;
  const bool has_residues = from[0].residue_name != ShortName("UNK");
  if (!topology.ids.empty() && has_residues) {  // LAMMPS has only types
    for (std::size_t i = 0; i < labels.size() && topology.has_masses; ++i)
      from[i].atomic_number = labels[i].atomic_number;
    labels.clear();
  }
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

Topology part_of_topology(const Topology& whole, std::span<const std::uint32_t> atoms) {
  Topology part{subset(whole, atoms)};
  part.has_masses = whole.has_masses;
  part.ids = values_at(whole.ids, atoms);
  std::vector<std::uint32_t> places(whole.count(), UINT32_MAX);
  for (std::uint32_t i = 0; i < atoms.size(); ++i) places[atoms[i]] = i;
  for (const auto& [a, b] : whole.bonds) {
    if (std::max(places[a], places[b]) != UINT32_MAX) part.bonds.push_back({places[a], places[b]});
  }
  return part;
}

class CoordinateJoiner {
 public:
  CoordinateJoiner(const std::string& source, Topology topology, FrameFiles files,
                   const MoleculeChoice& choice, Observer& observer)
      : source_(source),
        topology_(std::move(topology)),
        files_(std::move(files)),
        choice_(choice),
        observer_(observer),
        expected_{topology_.count(), topology_.stated.cell.has_value(), topology_.angles,
                  topology_.scales, !choice.check_order} {
    joined_.stated = topology_.stated;
    joined_.replaces_cell = choice.replaces_cell;
    if (files_.cells.size() == 1) joined_.stated = read_xsc(files_.cells[0]);
    // A reactive run lists no bonds, and those of one frame need not last.
    const bool may_react = files_.open || (!topology_.ids.empty() && topology_.bonds.empty());
    if (choice.check_order && !may_react) joined_.order.emplace(source_, topology_);
  }

  Molecule join() {
    if (files_.trajectories.empty()) files_.trajectories.swap(files_.structures);
    std::vector<std::pair<Path, Coordinates>> smaller;
    for (const Path& path : files_.structures) {
      Coordinates file = open(path, expected_);
      if (file.atoms < topology_.count()) {
        smaller.emplace_back(path, std::move(file));
      } else {
        take_labels(path, file);
      }
    }
    for (const Path& path : files_.trajectories) add_frames(path);
    for (auto& [path, file] : smaller) take_labels(path, file);

    std::size_t frames = 0;
    for (const TrajectoryPart& part : joined_.parts) frames += part.frames;
    if (frames > 1 && std::ranges::any_of(joined_.parts, &TrajectoryPart::gives_charges))
      joined_.charges = topology_.charges;
    complete_elements(topology_);
    std::vector<Bond> bonds = std::move(topology_.bonds);
    const bool are_inferred = topology_.are_bonds_inferred;
    return {std::move(topology_), join_files(std::move(joined_), std::move(first_)),
            std::move(bonds), std::move(whole_), are_inferred};
  }

 private:
  Coordinates open(const Path& path, const TopologyHints& expected) {
    if (!files_.open || files_.open->first != path)
      return open_coordinates(path, observer_, expected);
    return std::move(std::exchange(files_.open, std::nullopt)->second);
  }

  // An Amber text trajectory tells its count of atoms only by the lengths of its lines, and has
  // none of its cell's angles.
  Coordinates open_frames(const Path& path, TopologyHints& expected) {
    if (!molecule_format(path).needs_atom_count) return open(path, expected);
    if (const Frame* structure = structure_frame(); structure != nullptr && structure->cell)
      expected.angles = structure->cell->degrees();
    if (whole_) expected.atoms = topology_.count();
    try {
      return open(path, expected);
    } catch (const Error&) {
      for (const AtomSubset& some : whole_ ? std::vector<AtomSubset>() : candidates()) {
        expected.atoms = some.atoms.size();
        try {
          return open(path, expected);
        } catch (const Error&) {
          observer_.check_cancelled();
        }
      }
      throw;
    }
  }

  // The first frame of the last structure, read only if something is wanted of it.
  const Frame* structure_frame() {
    if (files_.structures.empty()) return nullptr;
    if (!structure_) {
      Observer warned_already;
      open_coordinates(files_.structures.back(), warned_already, expected_)
          .trajectory->read(0, structure_.emplace());
    }
    return &*structure_;
  }

  [[noreturn]] void fail_count(const Path& path, const Coordinates& file) const {
    std::string advice;
    if (!file.labels.empty()) {
      advice = "; to probe at its atoms, write points.file=" + path.string();
    } else if (file.atoms < topology_.count() && !whole_ && !topology_.labels.empty()) {
      advice = "; if it holds only some of them, name those with select=";
      if (candidates_ && !candidates_->empty() && candidates_->front().is_asked_for)
        advice += ", which now takes " + readable_count(candidates_->front().atoms.size());
    }
    fail("{} has {}, but {} has {}{}", whole_ ? files_.trajectories[0].string() : source_,
         counted(topology_.count(), "atom"), path.string(), readable_count(file.atoms), advice);
  }

  void take_labels(const Path& path, Coordinates& file) {
    if (whole_ && file.atoms == expected_.atoms) {
      file.labels = values_at(file.labels, joined_.held);
      file.ids = values_at(file.ids, joined_.held);
    } else if (file.atoms != topology_.count()) {
      fail_count(path, file);
    }
    if (!file.ids.empty() && !topology_.ids.empty() && file.ids != topology_.ids)
      fail("{} and {} do not have the same ids of atoms", source_, path.string());
    if (joined_.order) joined_.order->check_labels(topology_, path.string(), file.labels);
    borrow_labels(std::move(file.labels), topology_);
  }

  void add_frames(const Path& path) {
    TrajectoryPart part{path, expected_};
    Coordinates file = open_frames(path, part.expected);
    Frame first;
    if (joined_.parts.empty() && file.atoms < topology_.count()) keep_held_atoms(path, file);
    take_labels(path, file);
    file.trajectory->read(0, first);
    part.atoms = file.atoms;
    part.frames = file.trajectory->frames();
    part.closed = file.trajectory->reopen();
    // An .xsc file that is given outranks a structure's cell, but not a trajectory's.
    part.ignores_own_cell = !files_.cells.empty() && part.frames == 1 &&
                            molecule_format(path).kind != MoleculeFile::trajectory;
    if (!first.cell || part.ignores_own_cell) {
      part.fallback = cell_for(path, first);
      first.cell = part.fallback.cell;
    }
    if (file.atoms > topology_.count()) {
      first.positions = values_at(first.positions, joined_.held);
      first.charges = values_at(first.charges, joined_.held);
    }
    refuse_nanometres(path.string(), topology_.labels, first.positions);
    if (joined_.order) joined_.order->check_bonds(topology_.labels, path.string(), first);
    part.gives_charges = take_charges(path, first.charges);
    if (joined_.parts.empty()) {
      topology_.positions = std::move(first.positions);
      first_ = std::move(file.trajectory);
    }
    joined_.parts.push_back(std::move(part));
  }

  // A frame's own charges outrank the topology's, unless they are a column of zeros.
  bool take_charges(const Path& path, const std::vector<double>& charges) {
    const auto is_zero = [](double charge) { return charge == 0; };
    const bool has_its_own = !std::ranges::all_of(topology_.charges, is_zero);
    if (charges.empty() || (has_its_own && std::ranges::all_of(charges, is_zero))) return false;
    if (!joined_.parts.empty()) return true;
    const auto agree = [](double a, double b) { return std::abs(a - b) < 1e-3; };
    if (has_its_own && !std::ranges::equal(charges, topology_.charges, agree)) {
      observer_.warn(fmt::format("{}: its charges differ from those of {}; using its own",
                                 path.string(), source_));
    }
    topology_.charges = charges;
    return true;
  }

  // Of several that are given: the one of its name, or else the one in its place.
  const Path& xsc_of(const Path& path) const {
    const auto stem = [](const Path& file) { return format_stem(file); };
    if (std::ranges::count(files_.cells, stem(path), stem) == 1)
      return *std::ranges::find(files_.cells, stem(path), stem);
    if (files_.cells.size() == files_.trajectories.size())
      return files_.cells[joined_.parts.size()];
    fail("{}: which of the {} .xsc files has its cell? Give one, or one for each file of frames",
         path.string(), files_.cells.size());
  }

  // An .xsc file's cell is taken as it is. That of a structure or topology may be from before the
  // run, and is taken only if the atoms fit in it.
  StatedCell cell_for(const Path& path, const Frame& first) {
    constexpr double kDenseVolume = 50;  // Å³ an atom; in a sparser system the cell hardly matters
    if (files_.cells.size() == 1) return joined_.stated;
    if (!files_.cells.empty()) return read_xsc(xsc_of(path));
    if (const Path beside = Path(path).replace_extension(".xsc");
        format_extension(path) == ".coor" && path_exists(beside)) {
      return read_xsc(beside);
    }
    StatedCell stated = joined_.stated;
    std::string lender = source_;
    if (const Frame* structure = structure_frame(); structure != nullptr && structure->cell) {
      stated = {structure->cell, structure->cell_kind, structure->corner};
      lender = files_.structures.back().string();
    }
    if (!stated.cell || stated.kind == CellKind::crystal || stated.kind == CellKind::open)
      return {};
    if (lent_) return *lent_;
    const bool overlaps = overlaps_its_images(first.positions, *stated.cell);
    if (choice_.replaces_cell) return lent_.emplace(overlaps ? StatedCell() : stated);
    if (overlaps ||
        kDenseVolume * static_cast<double>(first.positions.size()) > stated.cell->volume()) {
      observer_.warn(fmt::format(
          overlaps ? fmt::runtime("{}: the file has no cell, and its atoms do not fit in that of "
                                  "{}; give one with cell= if it is periodic")
                   : fmt::runtime("{}: the file has no cell; using that of {}, which is right if "
                                  "the volume has not changed"),
          path.string(), lender));
    }
    return lent_.emplace(overlaps ? StatedCell() : stated);
  }

  const std::vector<AtomSubset>& candidates() {
    if (candidates_) return *candidates_;
    candidates_.emplace();
    if (choice_.subsets && !topology_.labels.empty() && !topology_.charges.empty()) {
      Topology atoms = topology_;
      if (const Frame* structure = atoms.positions.empty() ? structure_frame() : nullptr;
          structure != nullptr && structure->positions.size() == atoms.count()) {
        atoms.positions = structure->positions;
      }
      complete_elements(atoms);
      candidates_ = choice_.subsets(atoms, atoms.bonds);
    }
    std::erase_if(*candidates_, [](const AtomSubset& some) { return some.atoms.empty(); });
    return *candidates_;
  }

  // The sets of atoms that `file` may hold, by its count. What a file or its run states comes
  // alone.
  std::vector<AtomSubset> sets_as_large_as(const Path& path, const Coordinates& file) {
    std::vector<AtomSubset> sets;
    if (!file.ids.empty() && !topology_.ids.empty()) {
      sets.push_back({"those with its ids", {}});
      for (const std::int64_t id : file.ids) {
        const auto atom = index_of_id(topology_.ids, id);
        if (!atom) fail("{} has the id {}, but {} does not", path.string(), id, source_);
        sets[0].atoms.push_back(*atom);
      }
    } else if (topology_.output_group.size() == file.atoms) {
      sets.push_back({"the run's group for compressed output", topology_.output_group});
    }
    const bool is_stated = !sets.empty() && !file.ids.empty();
    for (const AtomSubset& some : candidates()) {
      const auto same = std::ranges::find(sets, some.atoms, &AtomSubset::atoms);
      if (same != sets.end()) same->is_asked_for = same->is_asked_for || some.is_asked_for;
      if (same == sets.end() && some.atoms.size() == file.atoms && !is_stated) sets.push_back(some);
    }
    return sets;
  }

  AtomSubset held_atoms(const Path& path, Coordinates& file) {
    std::vector<AtomSubset> sets = sets_as_large_as(path, file);
    if (sets.empty()) fail_count(path, file);
    Frame first;
    file.trajectory->read(0, first);
    std::exception_ptr misfit;
    std::erase_if(sets, [&](const AtomSubset& some) {
      if (!joined_.order) return false;
      Topology part = part_of_topology(topology_, some.atoms);
      try {
        const OrderCheck order(source_, part);
        order.check_labels(part, path.string(), file.labels);
        order.check_bonds(part.labels, path.string(), first);
        return false;
      } catch (const Error&) {
        misfit = std::current_exception();
        return true;
      }
    });
    if (sets.empty()) std::rethrow_exception(misfit);
    // What the run wrote outranks a selection of as many other atoms.
    if (sets[0].atoms == topology_.output_group && format_extension(path) == ".xtc") return sets[0];
    if (const auto asked = std::ranges::find_if(sets, &AtomSubset::is_asked_for);
        asked != sets.end())
      return *asked;
    if (sets.size() > 1) {
      fail("{}: its {} may be {} or {} of {}; name them with select=", path.string(),
           counted(file.atoms, "atom"), sets[0].name, sets[1].name, source_);
    }
    return sets[0];
  }

  void keep_held_atoms(const Path& path, Coordinates& file) {
    AtomSubset held = held_atoms(path, file);
    if (!held.is_asked_for) {
      observer_.warn(fmt::format(
          "{}: the file holds {} of the {} of {}, {}; the others do not count", path.string(),
          readable_count(file.atoms), counted(topology_.count(), "atom"), source_, held.name));
    }
    joined_.held = held.atoms;
    Topology whole = std::exchange(topology_, part_of_topology(topology_, held.atoms));
    whole.charges.resize(whole.count());
    complete_elements(whole);
    std::vector<Bond> bonds = std::move(whole.bonds);
    whole_ = {std::move(whole), std::move(bonds), std::move(held)};
    if (joined_.order) joined_.order.emplace(source_, topology_);
  }

  const std::string& source_;
  Topology topology_;
  FrameFiles files_;
  const MoleculeChoice& choice_;
  Observer& observer_;
  TopologyHints expected_;

  JoinedFiles joined_;
  std::unique_ptr<Trajectory> first_;
  std::optional<WholeTopology> whole_;
  // These three are found on first use.
  std::optional<Frame> structure_;
  std::optional<StatedCell> lent_;
  std::optional<std::vector<AtomSubset>> candidates_;
};

}  // namespace

Molecule join_coordinates(const std::string& source, Topology topology, FrameFiles files,
                          const MoleculeChoice& choice, Observer& observer) {
  return CoordinateJoiner(source, std::move(topology), std::move(files), choice, observer).join();
}

void complete_elements(Topology& atoms) {
  if (!atoms.has_masses) guess_unknown_elements(atoms.labels);
  if (!atoms.radii.empty()) return;
  for (AtomLabel& label : atoms.labels) {
    atoms.radii.push_back(vdw_radius(label.atomic_number));
    label.is_radius_guessed = true;
  }
}

}  // namespace darkfield
