#include "molecule/frame_source.hpp"

#include <algorithm>
#include <bit>
#include <tuple>
#include <utility>

#include "base/labels.hpp"
#include "base/readable.hpp"
#include "base/text.hpp"
#include "base/threads.hpp"

namespace darkfield {
namespace {

constexpr std::size_t kBytesPerAtom = 2 * sizeof(Vec3) + sizeof(double);  // of a prepared frame

// As many as decode a frame faster than any device sums it, within a bound on their memory.
std::size_t reading_threads(std::size_t atoms, std::size_t frames) {
  constexpr std::size_t kMost = 16, kMostBytes = std::size_t{1} << 30, kAtomsEach = 1000;
  return std::max<std::size_t>(
      1, std::min({kMost, std::size_t(thread_count()), frames - 1, atoms / kAtomsEach,
                   kMostBytes / kBytesPerAtom / (atoms + 1)}));
}

bool is_word(const Options& options, std::string_view key, std::string_view word) {
  return lower(trim(options.text(key))) == word;
}

// A ligand's docked poses are where they are in the receptor.
bool are_poses(const Options& options) {
  const std::vector<Path> files = options.files("file");
  return files.size() == 1 && is_among(format_extension(files[0]), ".pdbqt .mol2");
}

// A PQR file and its like hold the atoms that their maker chose; a simulation's files hold all.
bool leaves_out_solvent(const Options& options, const BoundaryRequest& request) {
  return !request.needs_solute.empty() && !options.given("select") &&
         std::ranges::none_of(options.files("file"), [](const Path& file) {
           return is_among(format_extension(file), ".pqr .pdbqt .mol2");
         });
}

// Ions of one charge come and go, so only others count as bound. Solvent alone stays as it is.
Indices without_solvent(const Structure& structure) {
  constexpr double kMultivalent = 1.25;  // e; some force fields scale charges by 0.75
  Indices all = indices_below(structure.size());
  if (structure.labels().empty()) return all;
  Indices solute =
      solute_among(structure, all, structure.positions(), structure.lattice(), kMultivalent);
  return solute.empty() ? all : solute;
}

}  // namespace

FrameSource::FrameSource(const Options& options, const BoundaryRequest& request, Molecule molecule,
                         AtomsValue& value, Observer& observer)
    : value_(value),
      checks_(options.flag("check_order")),
      is_boundary_auto_(!request.boundary && !options.given("cell")),
      all_(std::move(molecule.atoms)),
      bonds_(std::move(molecule.bonds)) {
  value.source = this;
  std::unique_ptr<Trajectory> trajectory = std::move(molecule.trajectory);
  choose_frames(options, trajectory->frames(), observer);
  first_frame_.positions = std::move(all_.positions);
  trajectory->read(first_, first_frame_);
  cell_ = first_cell(options, first_frame_, all_.labels, request);
  all_.positions = std::exchange(first_frame_.positions, {});
  if (molecule.whole)
    account_.merged = subset_.emplace(std::move(*molecule.whole)).unite(all_.charges);
  if (!first_frame_.charges.empty()) all_.charges = first_frame_.charges;
  account_.has_stale_cell = cell_.is_stale;
  account_.is_turned = checks_ && is_turned_solute(options, request, *trajectory);
  if (account_.is_turned) cell_.images = Boundary::open;
  if (value.frames == 1) trajectory.reset();
  structure_.emplace(all_, bonds_,
                     cell_.cell ? Periodicity(*cell_.cell, cell_.images) : Periodicity(),
                     molecule.are_bonds_inferred);

  select(options, request);
  settle_boundary(options, request);
  choose_fit(options, request);
  if (checks_ && value.boundary == Boundary::open && cell_.images == Boundary::open)
    detector_.emplace(*structure_, union_of(roles_.counted, roles_.fit));
  value.has_water = has_water(*structure_, roles_.counted);
  show_first();
  if (account_.overlap > 0) {
    observer.warn(
        fmt::format("{}: {:.1f}% of the waters overlap another or its periodic image, as in a box "
                    "that was packed "
                    "without its images, or whose atoms a fit has turned",
                    value.title, 100 * account_.overlap));
  }
  if (value.frames == 1) return;
  threads_ = reading_threads(all_.size(), value.frames);
  queue_.emplace(std::move(trajectory), value.frames, threads_,
                 [this](Trajectory& reader, std::size_t index, Prepared& frame) {
                   reader.read(in_file(index), frame.all);
                   prepare(index, frame);
                 });
}

// "N", or "FIRST:LAST:STEP" with any part left out. Negative numbers count from the end.
void FrameSource::choose_frames(const Options& options, std::size_t in_files, Observer& observer) {
  const auto total = static_cast<std::int64_t>(in_files);
  const Place& place = options.place("frames");
  const std::string text = options.text("frames");
  const std::vector<std::string_view> parts = split(text, ':');
  const auto number = [&](std::size_t i, std::int64_t fallback) {
    if (i >= parts.size() || parts[i].empty()) return fallback;
    const auto value = parse_integer(parts[i]);
    if (!value || parts.size() > 3) {
      place.fail("frames must be N or FIRST:LAST:STEP, not {}", quote(text));
    }
    return *value < 0 && i < 2 ? *value + total : *value;
  };
  const std::int64_t first = number(0, 0), step = number(2, 1);
  const std::int64_t last = parts.size() == 1 && !text.empty() ? first : number(1, total - 1);
  if (step < 1) place.fail("the step of frames must be at least 1");
  if (first < 0 || first >= total || last < first) {
    fail("{}: this picks none of the {}, numbered 0 to {}", place.text(), counted(total, "frame"),
         total - 1);
  }
  if (last >= total) {
    observer.warn(
        fmt::format("{}: the last frame is {}, counting from 0", place.text(), total - 1));
  }
  first_ = first;
  step_ = step;
  value_.frames = (std::min(last, total - 1) - first) / step + 1;
}

// A fit such as trjconv's turns the atoms and not the cell, whose edges are then no translations of
// the system. A solute in such frames is summed where it lies.
bool FrameSource::is_turned_solute(const Options& options, const BoundaryRequest& request,
                                   Trajectory& trajectory) const {
  if (cell_.images != Boundary::periodic || cell_.is_given ||
      !(options.given("select") || leaves_out_solvent(options, request)) ||
      request.boundary.value_or(Boundary::open) != Boundary::open || !request.needs_cell.empty())
    return false;
  // The fit turns later frames most, but those of a text file are slow to reach.
  constexpr std::size_t kNearFrames = 16;
  const std::size_t last = value_.frames - 1;
  const std::size_t later = in_file(trajectory.reopen() ? last : std::min(last, kNearFrames));
  if (later == 0 || std::ranges::none_of(all_.labels, [](auto& label) { return is_water(label); }))
    return false;
  Frame frame;
  trajectory.read(later, frame);
  if (!frame.cell ||
      !image_overlap(ResidueKind::water, all_.labels, frame.positions, *frame.cell).is_at_faces)
    return false;
  const Structure structure(all_, bonds_, Periodicity(cell_.cell.value(), cell_.images));
  if (!options.given("select")) return !fills_cell(structure, without_solvent(structure));
  const Selection selection =
      parse_selection(options.text("select"), options.place("select"), structure,
                      subset_ ? subset_->numbers() : std::span<const std::uint32_t>());
  return !fills_cell(structure, indices_of(selection.atoms()));
}

FrameSource::Match FrameSource::match(std::string_view expression, const Place& place,
                                      bool needs_all) const {
  if (auto held = subset_ ? subset_->select(expression, place, needs_all) : std::nullopt)
    return {std::move(*held)};
  Selection selection =
      parse_selection(expression, place, *structure_,
                      subset_ ? subset_->numbers() : std::span<const std::uint32_t>());
  Match found{indices_of(selection.atoms())};
  if (selection.depends_on_positions()) found.by_distance.emplace(std::move(selection));
  return found;
}

FrameSource::Match FrameSource::match_some(const Options& options, std::string_view key) const {
  const std::string expression = options.text(key);
  Match found = match(expression, options.place(key), !is_word(options, key, "all"));
  if (found.atoms.empty()) {
    fail("{}: {} matches none of the {}{}", options.place(key).text(), quote(expression),
         counted(all_.size(), "atom"), found.by_distance ? " in the first frame used" : "");
  }
  return found;
}

void FrameSource::select(const Options& options, const BoundaryRequest& request) {
  const bool is_dry = leaves_out_solvent(options, request);
  Match found = options.given("select") ? match_some(options, "select")
                : is_dry                ? Match{without_solvent(*structure_)}
                                        : Match{indices_below(all_.size())};
  if (is_dry) account_.solvent = all_.size() - found.atoms.size();
  counted_ = roles_.counted = std::move(found.atoms);
  if (found.by_distance) {
    roles_.anchors = those_of(indices_of(found.by_distance->centres()), [&](std::uint32_t i) {
      return structure_->kinds()[i] != ResidueKind::water;
    });
    if (value_.frames > 1) {
      counted_ = indices_of(changing_.emplace(std::move(*found.by_distance)).candidates());
      roles_.counted_vary = true;
      structure_->neighbours();  // which the reading threads may then use
    }
  }
  value_.is_selection = roles_.counted.size() < all_.size() || subset_;
  value_.charges_vary = value_.frames > 1 && (changing_ || !first_frame_.charges.empty());
  if (roles_.counted.size() < all_.size())
    united_ = united_atoms(*structure_, mask_of(roles_.counted, all_.size()));

  std::vector<double> charges = all_.charges;
  account_.merged += unite_charges(charges, united_);
  Atoms& atoms = value_.atoms;
  if (counted_.size() == all_.size()) {
    atoms = {{}, std::move(charges), std::move(all_.radii), std::move(all_.labels)};
  } else {
    atoms = {{},
             values_at(charges, counted_),
             values_at(all_.radii, counted_),
             values_at(all_.labels, counted_)};
  }
}

void FrameSource::settle_boundary(const Options& options, const BoundaryRequest& request) {
  // Solvent that is selected round something extends as that does.
  const bool is_solvent =
      !roles_.anchors.empty() && std::ranges::all_of(roles_.counted, [&](std::uint32_t i) {
        return structure_->is_solvent(i);
      });
  const bool is_picked = subset_ || account_.solvent > 0 ||
                         (options.given("select") && !is_word(options, "select", "all"));
  BoundaryChoice choice =
      choose_boundary(request, cell_, *structure_,
                      is_solvent ? union_of(roles_.counted, roles_.anchors) : roles_.counted,
                      is_picked, value_.title);
  value_.boundary = choice.boundary;
  account_.boundary_reason = std::move(choice.reason);
  // Loose atoms in a cell that is declared periodic are a crystal or a fluid, however few.
  const bool is_declared = request.boundary == Boundary::open && !is_picked && !cell_.is_given &&
                           cell_.kind != CellKind::simulation && cell_.images != Boundary::open &&
                           structure_->bonds().empty();
  roles_.counted_fill = request.boundary == Boundary::open &&
                        (is_declared || fills_cell(*structure_, roles_.counted));
  account_.fills_cell = roles_.counted_fill;
  account_.unwraps = value_.boundary != cell_.images;
  if (value_.boundary != Boundary::open || fills_cell(*structure_, roles_.anchors))
    roles_.anchors.clear();
}

void FrameSource::choose_fit(const Options& options, const BoundaryRequest& request) {
  if (is_word(options, "align", "none")) return;
  if (options.given("align")) {
    if (!request.needs_cell.empty())
      options.place("align").fail("[{}] keeps to the cell, so align has no place in it",
                                  request.needs_cell);
    roles_.fit = match_some(options, "align").atoms;
    account_.fit = counted(roles_.fit.size(), "atom");
    if (roles_.fit.size() < 3) {
      fail("{}: this matches {}, and it takes three to fix a rotation; align by more atoms",
           options.place("align").text(), account_.fit);
    }
    if (value_.frames == 1) roles_.fit.clear();
  } else if (value_.boundary == Boundary::open && value_.frames > 1 && !are_poses(options)) {
    std::tie(roles_.fit, account_.fit) = default_fit(*structure_, roles_.counted, roles_.anchors);
    account_.fit += " of the solute";
  }
  value_.aligned = !roles_.fit.empty();
}

double FrameSource::bytes() const {
  const std::size_t frames = value_.frames == 1 ? 1 : threads_ + 2;
  return static_cast<double>(all_.size() * frames * kBytesPerAtom +
                             structure_->labels().size() * sizeof(AtomLabel));
}

void FrameSource::refuse_split(std::size_t index, const std::string& evidence) const {
  const char* advice =
      account_.is_turned ? "a fit has turned the atoms without their cell, so use the frames as "
                           "they were simulated"
      : cell_.images == Boundary::open
          ? "give the cell that it was wrapped into, as in cell=60,60,60 boundary=open"
          : "this frame's cell does not mend it, so give the right one with cell=";
  fail(
      "{}: periodic wrapping has split a molecule in frame {}: {}; {}, or set check_order=0 if the "
      "coordinates are right",
      value_.title, in_file(index), evidence, advice);
}

// A few frames are enough: a fit turns the later ones most.
void FrameSource::check_overlap(std::size_t index, const Prepared& frame) {
  if (index > 0 && !std::has_single_bit(index) && index + 1 < value_.frames) return;
  const ImageOverlap overlap = image_overlap(ResidueKind::water, structure_->labels(),
                                             frame.all.positions, frame.cell.value());
  // A box that was packed without regard to its images starts with a few clashes.
  constexpr double kMostPacked = 0.1, kMostLater = 0.02;
  const double share = overlap.share + overlap.in_place;
  const bool is_unphysical = overlap.is_at_faces || overlap.in_place > 0;
  if (in_file(index) == 0 && share < kMostPacked) {
    if (is_unphysical) account_.overlap = share;
    return;
  }
  if (share < kMostLater && (!is_unphysical || cell_.is_given)) return;
  fail(
      "{}: in frame {}, {:.1f}% of the waters overlap another or its periodic image, so the cell "
      "is "
      "wrong or the atoms were turned without it, as by a fit; use the frames as they were "
      "simulated, with align=, or select the solute, or set check_order=0 if they are right",
      value_.title, in_file(index), 100 * share);
}

// The boundary and the atoms' names are settled on the first frame. A set of structures may change
// its species all the same, if each has its charges and nothing goes by name.
void FrameSource::check_like_first(std::size_t index, const Frame& frame) const {
  const auto repeats = [](const Frame& one) {
    if (one.cell_kind != CellKind::simulation && one.cell_kind != CellKind::crystal)
      return one.cell_kind;
    return one.cell ? CellKind::periodic : CellKind::open;
  };
  if (is_boundary_auto_ && frame.cell_kind != CellKind::simulation &&
      repeats(frame) != repeats(first_frame_)) {
    fail(
        "{}: frame {} repeats along other edges than frame {}; choose like frames with frames=, or "
        "set boundary= for all",
        value_.title, in_file(index), first_);
  }
  if (!frame.has_other_types || !checks_) return;
  if (!value_.charges_vary) {
    fail(
        "{}: the atoms' types change by frame {}; write each frame's charges, or set check_order=0 "
        "if they stay the same",
        value_.title, in_file(index));
  }
  if (uses_labels_ || value_.is_selection || value_.aligned) {
    fail(
        "{}: the atoms' types change by frame {}, but selections, exclusions and superposition go "
        "by the first frame's; do without them{}",
        value_.title, in_file(index), value_.aligned ? ", with align=none" : "");
  }
}

// Returns the atoms that a changing selection takes in this frame.
std::vector<bool> FrameSource::prepare_charges(Prepared& frame, const Periodicity& lattice) const {
  std::vector<double> charges = frame.all.charges.empty() ? all_.charges : frame.all.charges;
  std::vector<bool> is_in;
  if (changing_) is_in = changing_->atoms(frame.all.positions, lattice);
  unite_charges(charges, changing_ ? united_atoms(*structure_, is_in) : united_);
  frame.charges = values_at(charges, counted_);
  frame.is_in.resize(changing_ ? counted_.size() : 0);
  for (std::size_t i = 0; i < frame.is_in.size(); ++i) {
    frame.is_in[i] = is_in[counted_[i]];
    if (!frame.is_in[i]) frame.charges[i] = 0;
  }
  return is_in;
}

// Only for the first frame does it change the source.
void FrameSource::prepare(std::size_t index, Prepared& frame) {
  std::vector<Vec3>& positions = frame.all.positions;
  frame.cell = cell_.is_given || !cell_.cell ? cell_.cell : frame.all.cell;
  frame.corner = frame.all.corner;
  if (!frame.cell && value_.boundary != Boundary::open) {
    fail("{}: frame {} has no cell, which a periodic sum needs; cell= gives every frame one",
         value_.title, in_file(index));
  }
  if (index > 0) check_like_first(index, frame.all);
  if (!value_.charges_vary && index > 0 && !frame.all.charges.empty())
    fail("{}: frame {} has charges of its own, but the first has none", value_.title,
         in_file(index));
  if (checks_ && value_.boundary == Boundary::periodic) check_overlap(index, frame);
  Indices selected;
  if (value_.charges_vary)
    selected = indices_of(prepare_charges(
        frame, frame.cell ? Periodicity(*frame.cell, cell_.images) : Periodicity()));
  if (detector_) {
    if (const auto evidence = detector_->inspect(positions)) refuse_split(index, *evidence);
    frame.chain_distances = detector_->chain_distances(positions);
  }

  const Arranger::Outcome outcome = index == 0
                                        ? arranger_->arrange_first(positions)
                                        : arranger_->arrange(positions, frame.cell, selected);
  if (index == 0) account_.has_moved = outcome.has_moved;
  if (checks_ && outcome.broken_bond && structure_->has_listed_bonds()) {
    const Bond& bond = *outcome.broken_bond;
    refuse_split(index, describe_pair(structure_->labels(), positions, bond[0], bond[1]));
  }
  if (outcome.pose && frame.cell) {
    for (Vec3& edge : frame.cell->edges) edge = times(outcome.pose->axes, edge);
    frame.corner = outcome.pose->posed(frame.corner);
  }
  if (counted_.size() == all_.size()) return;
  frame.positions.resize(counted_.size());
  for (std::size_t i = 0; i < counted_.size(); ++i) frame.positions[i] = positions[counted_[i]];
}

void FrameSource::show(std::size_t index) {
  shown_ = index;
  for (FollowedAtoms& some : followed_)
    some.positions = values_at(present_.all.positions, some.indices);
  value_.atoms.positions.swap(counted_.size() == all_.size() ? present_.all.positions
                                                             : present_.positions);
  if (value_.charges_vary) value_.atoms.charges.swap(present_.charges);
  value_.is_in.swap(present_.is_in);
  value_.cell = present_.cell;
  value_.corner = present_.corner;
  value_.time = present_.all.time;
  value_.file_frame = in_file(index);
}

void FrameSource::show_first() {
  if (!arranger_) arranger_.emplace(*structure_, cell_, value_.boundary, roles_);
  present_.all = first_frame_;
  present_.all.positions = all_.positions;
  prepare(0, present_);
  show(0);
}

void FrameSource::advance(std::size_t index) {
  if (index == 0 && shown_ != 0) show_first();
  if (index != shown_) {
    const std::vector<double> before = present_.chain_distances;
    queue_.value().take(index, present_);
    if (const auto evidence =
            detector_ ? detector_->jump(before, present_.chain_distances) : std::nullopt)
      refuse_split(index, *evidence);
    show(index);
  }
  if (queue_) queue_->expect_after(index);
}

const std::vector<Vec3>& FrameSource::all_positions() const {
  return counted_.size() == all_.size() ? value_.atoms.positions : present_.all.positions;
}

std::uint32_t FrameSource::counted_index(std::uint32_t atom) const {
  if (counted_.size() == all_.size()) return atom;
  const auto found = std::ranges::lower_bound(counted_, atom);
  if (found == counted_.end() || *found != atom) return FollowedAtoms::kNotCounted;
  return found - counted_.begin();
}

const FollowedAtoms& FrameSource::follow(Indices atoms) {
  if (!atoms.empty()) use_labels();
  roles_.followed = union_of(roles_.followed, atoms);
  FollowedAtoms& some = followed_.emplace_back();
  for (const std::uint32_t atom : atoms) {
    some.counted.push_back(counted_index(atom));
    if (!structure_->labels().empty()) some.labels.push_back(structure_->labels()[atom]);
  }
  some.indices = std::move(atoms);
  if (value_.boundary == Boundary::open && cell_.images != Boundary::open) {
    arranger_.reset();
    show_first();
  }
  some.positions = values_at(all_positions(), some.indices);
  return some;
}

std::pair<Cell, Vec3> FrameSource::cell_of(std::size_t index) {
  if (index == 0) return {cell_.cell.value(), first_frame_.corner};
  Prepared frame;
  queue_.value().take(index, frame);
  // Reading ahead of a lone frame would hold the readers until the run got there.
  if (std::exchange(last_cell_, index) + 1 == index) queue_->expect_after(index);
  return {frame.cell.value(), frame.corner};
}

}  // namespace darkfield
