// [grid]: regular targets, the same for every frame.

#include <cmath>

#include "base/limits.hpp"
#include "base/readable.hpp"
#include "field/field.hpp"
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

class GridStage final : public Stage {
 public:
  explicit GridStage(const StageSetup& setup)
      : source_(setup.input<AtomsValue>()),
        observer_(setup.observer),
        grid_(make_grid(setup.options, source_.atoms)),
        value_{{grid_}} {
    check_grid(grid_);
    watch_atoms();
    if (setup.options.given("like") || setup.options.given("origin")) return;
    value_.move_to_lattice = [this] {
      for (int a = 0; a < 3; ++a)
        grid_.origin[a] = std::round(grid_.origin[a] / grid_.spacing[a]) * grid_.spacing[a] + 0.0;
      value_.targets.grid->origin = grid_.origin;
      watch_atoms();
    };
  }

  std::any value() const override { return &value_; }
  Footprint footprint(const BackendInfo& /*backend*/) const override {
    return {readable_size(grid_.size) + " points"};
  }

  void forward(std::size_t frame, Scheduler& /*scheduler*/) override {
    if (frame == 0 || watched_.empty()) return;
    const std::vector<Vec3>& positions = source_.atoms.positions;
    const Box box = grid_.box(), now = bounding_box(positions);
    if (box.contains(now.low) && box.contains(now.high)) return;
    const std::size_t left = std::ranges::count_if(
        watched_, [&](std::uint32_t i) { return !box.contains(positions[i]); });
    if (left == 0) return;
    observer_.warn(
        fmt::format("{} left the grid within the first {} used; their charges still count, but the "
                    "map does not cover them: try align= or a larger margin=",
                    counted(left, "atom"), counted(frame + 1, "frame")));
    watched_.clear();
  }

  void describe(Report& report) const override {
    const auto& [origin, spacing, size, axes] = grid_;
    report.json["grid"] = {{"origin", origin}, {"spacing", spacing}, {"size", size}};
    const bool cubic = spacing[0] == spacing[1] && spacing[1] == spacing[2];
    const std::string step =
        cubic ? fmt::format("{:g}", spacing[0])
              : fmt::format("{:g} x {:g} x {:g}", spacing[0], spacing[1], spacing[2]);
    report.lines.push_back(
        {"grid", fmt::format("{} at {} Å, from ({:.3f}, {:.3f}, {:.3f})", readable_size(size), step,
                             origin[0], origin[1], origin[2])});
  }

 private:
  void watch_atoms() {
    if (source_.frames == 1) return;
    watched_.clear();
    const Box box = grid_.box();
    for (std::size_t i = 0; i < source_.atoms.size(); ++i) {
      if (box.contains(source_.atoms.positions[i])) watched_.push_back(i);
    }
  }

  const AtomsValue& source_;
  Observer& observer_;
  Grid grid_;
  TargetsValue value_;
  std::vector<std::uint32_t> watched_;  // the atoms that began inside, until one has left
};

}  // namespace

Grid make_grid(const Options& options, const Atoms& atoms) {
  if (options.given("like")) {
    for (const char* key : {"spacing", "margin", "origin", "size"})
      refuse_conflict(options, key, "like");
    return read_map_grid(options.file("like"));
  }
  const Vec3 spacing = options.triple("spacing");
  if (!options.given("size")) {
    if (options.given("origin")) options.place("origin").fail("origin needs size=nx,ny,nz");
    return grid_round(bounding_box(atoms.positions), spacing, options.real("margin"));
  }
  refuse_conflict(options, "margin", "size");
  const auto [x, y, z] = options.triple("size");
  const Size3 size{std::size_t(x), std::size_t(y), std::size_t(z)};
  if (options.given("origin")) return {options.triple("origin"), spacing, size};
  return centred_grid(bounding_box(atoms.positions), size, spacing);
}

StageType grid_stage() {
  constexpr double kFar = limits::kCoordinate;
  return {
      {"grid",
       "A regular grid of targets, by default round the atoms of the first frame.",
       {AtomsValue::kName},
       TargetsValue::kName,
       "",
       {
           {"spacing", Type::reals, "0.5", "Å between points.", 1e-4, 1e4},
           {"margin", Type::real, "10", "Å from the atoms' bounding box to the first point.", 0,
            kFar},
           {"size", Type::integers, "", "Points along each axis, in place of margin.", 1,
            limits::kGridSide},
           {"origin", Type::reals, "",
            "The first point, in Å. With size alone the grid is centred on the atoms.", -kFar,
            kFar},
           {.key = "like",
            .type = Type::file,
            .help = "Takes the whole grid from this map: .dx .mrc .map .ccp4 .cube.",
            .claim =
                [](const Path& path) { return is_map_file(path) ? Claim::possible : Claim::none; }},
       }},
      make_stage<GridStage>};
}

}  // namespace darkfield
