// [grid]: regular targets, which stay where they are or follow a periodic cell.
#include <algorithm>
#include <array>
#include <utility>

#include "base/limits.hpp"
#include "base/readable.hpp"
#include "field/field.hpp"
#include "field/maps/grids.hpp"
#include "io/maps/map_files.hpp"

namespace darkfield {
namespace {

using Type = Option::Type;

// Refuses `key` together with `winner`. A cfg's own spacing and margin are ignored instead, so that
// a bundled job accepts like= or size=.
void refuse_conflict(const Options& options, std::string_view key, std::string_view winner) {
  const bool gives_way = key == "spacing" || key == "margin" || options.overridden(winner);
  if (options.overridden(key) || (options.given(key) && !gives_way)) {
    options.place(key).fail("{} has no effect together with {}", key, winner);
  }
}

// Whether the keys leave a periodic run's grid to be fitted to the cell.
bool covers_cell(const Options& options, Boundary boundary) {
  return boundary != Boundary::open && !options.given("like") && !options.given("origin") &&
         !(options.given("size") && options.overridden("spacing"));
}

Size3 size_key(const Options& options) {
  const auto [x, y, z] = options.triple("size");
  return {std::size_t(x), std::size_t(y), std::size_t(z)};
}

CellCover read_cover(const Options& options, Boundary boundary) {
  CellCover cover{
      options.triple("spacing"), {}, options.real("margin"), options.text("axes") == "xyz"};
  if (boundary == Boundary::periodic) {
    options.refuse_overrides(
        "margin", "where the map covers a periodic cell; boundary=open maps the atoms alone");
  }
  if (!options.given("size")) return cover;
  refuse_conflict(options, "margin", "size");
  cover.size = size_key(options);
  return cover;
}

// The mean of the frames' cells, summed as differences so that a constant cell stays exact.
class MeanCell {
 public:
  void add_to(std::vector<Accumulator*>& accumulators) {
    for (Total& sum : sums_) accumulators.push_back(&sum);
  }
  void add(const MapPeriod& period, const MapPeriod& first) {
    for (std::size_t x = 0; x < 3; ++x) {
      sums_[x].value += period.corner[x] - first.corner[x];
      for (std::size_t a = 0; a < first.edges.size(); ++a)
        sums_[3 * (a + 1) + x].value += period.edges[a][x] - first.edges[a][x];
    }
  }
  MapPeriod mean(MapPeriod first, std::size_t frames) const {
    for (std::size_t x = 0; x < 3; ++x) {
      first.corner[x] += sums_[x].value / static_cast<double>(frames);
      for (std::size_t a = 0; a < first.edges.size(); ++a)
        first.edges[a][x] += sums_[3 * (a + 1) + x].value / static_cast<double>(frames);
    }
    return first;
  }
  bool is_constant() const {
    return std::ranges::all_of(sums_, [](const Total& sum) { return sum.value == 0; });
  }

 private:
  std::array<Total, 12> sums_;  // the corner, then the edges
};

class GridStage final : public Stage {
 public:
  explicit GridStage(const StageSetup& setup)
      : source_(setup.input<AtomsValue>()),
        observer_(setup.observer),
        first_(present_cell()),
        home_(first_),
        is_free_(!setup.options.given("like") && !setup.options.given("origin")),
        chooses_axes_(setup.options.text("axes") == "auto") {
    if (covers_cell(setup.options, source_.boundary)) {
      cover_ = read_cover(setup.options, source_.boundary);
      // A superposed mean does not repeat, so it gains nothing from the cell's edges.
      cover_->axis_aligned |= chooses_axes_ && source_.aligned;
      plan(grid_over_cell(home_, *cover_, source_.atoms.positions));
    } else {
      Atoms storage;
      plan(make_grid(setup.options, source_.present(storage)));
    }
    value_.is_fixed = !cover_;
    value_.suit_output = [this](const Output& output) { suit(output); };
    mean_cell_.add_to(setup.accumulators);
  }

  std::any value() const override { return &value_; }
  Footprint footprint(const BackendInfo& /*backend*/) const override {
    return {readable_size(grid_.size) + " points"};
  }

  void forward(std::size_t frame, Scheduler& /*scheduler*/) override {
    value_.period = present_cell();
    mean_cell_.add(value_.period, first_);
    if (follows_cell()) {
      Grid& now = value_.targets.grid.emplace(at_same_fractions(grid_, home_, value_.period));
      // With no mean to share points with, a frame's file keeps axes that its format can show.
      if (writes_only_frames() && cover_->axis_aligned && !now.is_axis_aligned()) {
        CellCover own = *cover_;
        own.size = grid_.size;
        now = grid_over_cell(value_.period, own, source_.atoms.positions);
      }
      if (writes_only_frames() && needs_lattice_) now = on_lattice(now);
    }
    if (frame > 0) warn_of_leavers(frame);
  }

  void finish() override {
    if (source_.frames == 1) return;
    const bool repeats = !source_.aligned && (follows_cell() || mean_cell_.is_constant());
    value_.period = repeats ? mean_cell_.mean(first_, source_.frames) : MapPeriod();
    if (follows_cell())
      value_.targets.grid =
          writes_only_frames() ? grid_ : at_same_fractions(grid_, home_, value_.period);
  }

  void describe(Report& report) const override {
    const Grid& grid = value_.targets.grid.value();
    report.json["grid"] = grid_json(grid, source_.boundary != Boundary::open);
    report.lines.push_back({"grid", grid_text(grid)});
    if (!cover_) return;
    std::string text = source_.aligned            ? "the first frame's cell"
                       : mean_cell_.is_constant() ? "the cell"
                       : writes_only_frames()     ? "each frame's cell"
                                                  : "the mean cell, at fixed fractions of each";
    if (!grid.is_axis_aligned()) {
      text += ", along its edges";
    } else if (!grid_of_steps({}, first_.cell().edges, {}).is_axis_aligned()) {
      text += ", as an axis-aligned box";
    }
    report.lines.push_back({"covers", text});
  }

 private:
  MapPeriod present_cell() const {
    return {source_.boundary, source_.cell.value_or(Cell{}), source_.corner};
  }
  MapPeriod cell_of(std::size_t frame) const {
    const auto [cell, corner] = source_.cell_of(frame);
    return {source_.boundary, cell, corner};
  }
  bool follows_cell() const { return cover_ && !source_.aligned && source_.frames > 1; }

  bool writes_only_frames() const { return !frame_maps_.empty() && !has_mean_; }

  void plan(const Grid& grid) {
    check_grid(grid);
    value_.targets.grid = grid_ = grid;
    watched_.clear();
    if (source_.frames == 1 || !source_.is_in.empty() ||
        (cover_ && source_.boundary == Boundary::periodic))
      return;
    const Matrix3 to_index = index_matrix(grid_);
    for (std::size_t i = 0; i < source_.atoms.size(); ++i) {
      if (holds(to_index, source_.atoms.positions[i])) watched_.push_back(i);
    }
    // In a cell, solvent drifts in and out of any grid.
    if (!cover_ && source_.boundary != Boundary::open) watched_.clear();
  }

  void suit(const Output& output) {
    has_mean_ |= !output.each_frame;
    if (is_map_file(output.path)) {
      if (output.each_frame) frame_maps_.push_back(output);
      suit_format(output);
    }
    if (!follows_cell() || !has_mean_ || !chooses_axes_) return;
    for (const Output& frames : frame_maps_) {
      if (!would_lose_form(frames)) continue;
      const std::string message =
          frames.path.string() +
          ": as the cell changes, the frames cannot share the mean's grid and each be placed "
          "rightly in this format; write them as .cube, or in a run of their own";
      if (format_extension(frames.path) != ".dx") throw Error(message);
      if (!std::exchange(has_warned_, true)) observer_.warn(message);
    }
  }

  void suit_format(const Output& output) {
    needs_lattice_ |= is_free_ && starts_on_lattice(output.path);
    const auto make = [&] {
      if (cover_) grid_ = grid_over_cell(home_, *cover_, source_.atoms.positions);
      if (cover_ && chooses_axes_ && !shows_axes(output.path, grid_)) {
        cover_->axis_aligned = true;
        grid_ = grid_over_cell(home_, *cover_, source_.atoms.positions);
      }
      plan(needs_lattice_ ? on_lattice(grid_) : grid_);
    };
    make();
    if (follows_cell() && !output.each_frame && !knows_mean_ && would_lose_form(output)) {
      MeanCell cells;
      for (std::size_t frame = 0; frame < source_.frames; ++frame) {
        observer_.check_cancelled();
        cells.add(cell_of(frame), first_);
      }
      home_ = cells.mean(first_, source_.frames);
      knows_mean_ = true;
      make();
    }
  }

  // Whether following the cell would take the grid off the axes or the lattice that an output
  // needs, as shear does. The grid is then fitted to the mean cell, at the cost of reading ahead.
  bool would_lose_form(const Output& output) const {
    if (!grid_.is_axis_aligned() && !starts_on_lattice(output.path)) return false;
    return std::ranges::any_of(
        std::array{source_.frames / 2, source_.frames - 1}, [&](std::size_t frame) {
          constexpr double kOnLattice = 1e-5;  // Å
          const Grid there = at_same_fractions(grid_, home_, cell_of(frame));
          const double off = length_of(difference(on_lattice(there).origin, there.origin));
          return !(output.each_frame ? holds_axes : shows_axes)(output.path, there) ||
                 (starts_on_lattice(output.path) && off > kOnLattice);
        });
  }

  // A slab's grid holds any atom within its range along the normal.
  bool holds(const Matrix3& to_index, const Vec3& position) const {
    const Vec3 index = times(to_index, difference(position, grid_.origin));
    for (int a = cover_ ? 2 : 0; a < 3; ++a) {
      if (index[a] < 0 || index[a] > static_cast<double>(grid_.size[a] - 1)) return false;
    }
    return true;
  }

  void warn_of_leavers(std::size_t frame) {
    if (watched_.empty()) return;
    const std::vector<Vec3>& positions = source_.atoms.positions;
    const Box box = grid_.box(), now = bounding_box(positions);
    if (grid_.is_axis_aligned() && box.contains(now.low) && box.contains(now.high)) return;
    const Matrix3 to_index = index_matrix(grid_);
    const std::size_t left = std::ranges::count_if(
        watched_, [&](std::uint32_t i) { return !holds(to_index, positions[i]); });
    if (left == 0) return;
    observer_.warn(
        fmt::format("{} left the grid within the first {} used; their charges still count, but the "
                    "map does not cover them: try align= or a larger margin=",
                    counted(left, "atom"), counted(frame + 1, "frame")));
    watched_.clear();
  }

  const AtomsValue& source_;
  Observer& observer_;
  MapPeriod first_;  // the first frame's cell
  MapPeriod home_;   // the cell in which the grid is `grid_`
  bool is_free_;     // to move
  bool chooses_axes_;
  std::optional<CellCover> cover_;  // if the grid covers a cell
  Grid grid_;
  TargetsValue value_;
  MeanCell mean_cell_;
  std::vector<std::uint32_t> watched_;  // the atoms that began inside, until one has left

  // What the outputs ask for.
  bool has_mean_ = false;
  std::vector<Output> frame_maps_;
  bool has_warned_ = false;
  bool needs_lattice_ = false;
  bool knows_mean_ = false;  // `home_` is the mean cell
};

}  // namespace

Grid make_grid(const Options& options, const Atoms& atoms, Boundary boundary, const Cell& cell,
               const Vec3& corner) {
  if (covers_cell(options, boundary))
    return grid_over_cell({boundary, cell, corner}, read_cover(options, boundary), atoms.positions);
  if (options.given("like")) {
    for (const char* key : {"spacing", "margin", "origin", "size"})
      refuse_conflict(options, key, "like");
    options.refuse_overrides("axes", "together with like");
    return read_map_grid(options.file("like"));
  }
  if (options.text("axes") == "cell")
    options.place("axes").fail("axes=cell needs a grid that covers a periodic cell");
  const Vec3 spacing = options.triple("spacing");
  if (!options.given("size")) {
    if (options.given("origin")) options.place("origin").fail("origin needs size=nx,ny,nz");
    return grid_round(bounding_box(atoms.positions), spacing, options.real("margin"));
  }
  refuse_conflict(options, "margin", "size");
  if (options.given("origin")) return {options.triple("origin"), spacing, size_key(options)};
  return centred_grid(bounding_box(atoms.positions), size_key(options), spacing);
}

StageType grid_stage() {
  constexpr double kFar = limits::kCoordinate;
  return {
      {"grid",
       "A regular grid of targets: by default round the first frame's atoms, or over a periodic "
       "cell.",
       {AtomsValue::kName},
       TargetsValue::kName,
       "",
       {
           {"spacing", Type::reals, "0.5", "Å between points; over a cell, the most.", 1e-4, 1e4},
           {"margin", Type::real, "10", "Å from the atoms' bounding box to the first point.", 0,
            kFar},
           {"size", Type::integers, "", "Points along each axis, in place of margin.", 1,
            limits::kGridSide},
           {"origin", Type::reals, "",
            "The first point, in Å. With size alone the grid is centred on the atoms.", -kFar,
            kFar},
           {.key = "axes",
            .type = Type::choice,
            .fallback = "auto",
            .help =
                "Over a skewed cell: along its edges, or an axis-aligned box. auto takes the edges "
                "if viewers can show them in the outputs' formats.",
            .choices = {"auto", "cell", "xyz"}},
           {.key = "like",
            .type = Type::file,
            .help = "Takes the whole grid from this map: .dx .mrc .map .ccp4 .cube.",
            .claim =
                [](const Path& path) { return is_map_file(path) ? Claim::possible : Claim::none; }},
       }},
      make_stage<GridStage>};
}

}  // namespace darkfield
