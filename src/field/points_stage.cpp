// [points]: scattered targets from a file, on the atoms, or riding on some of them.
#include <optional>

#include "base/readable.hpp"
#include "field/field.hpp"
#include "field/points/riders.hpp"
#include "io/molecules/molecule_files.hpp"

namespace darkfield {
namespace {

class PointsStage final : public Stage {
 public:
  explicit PointsStage(const StageSetup& setup) : source_(setup.input<AtomsValue>()) {
    const Options& options = setup.options;
    std::string_view chosen;
    for (const std::string_view key : {"file", "select", "bond"}) {
      if (!options.given(key)) continue;
      if (!chosen.empty())
        options.place(key).fail("[points] takes {} or {}, but not both", chosen, key);
      chosen = key;
    }
    value_.on_atoms = chosen.empty();
    if (chosen == "file") {
      points_ = read_points(options.file("file"), setup.observer);
    } else if (!chosen.empty()) {
      value_.riders = &riders_.emplace(options, source_, setup.observer);
    }
    follow();
  }

  std::any value() const override { return &value_; }
  Footprint footprint(const BackendInfo& /*backend*/) const override {
    return {counted(value_.targets.count(), "point"),
            static_cast<double>(points_.size() * sizeof(Vec3))};
  }
  void forward(std::size_t /*frame*/, Scheduler& /*scheduler*/) override { follow(); }
  void finish() override { follow(); }

  void describe(Report& report) const override {
    const std::size_t count = value_.targets.count();
    std::string text = value_.on_atoms ? "the atoms themselves" : readable_count(count);
    if (riders_ && !riders_->are_bonds()) text = "on " + counted(count, "atom");
    if (riders_ && riders_->are_bonds())
      text = fmt::format("the middle of {}{}", riders_->name(0),
                         count > 1 ? ", and of " + counted(count - 1, "more bond") : "");
    report.json["points"] = count;
    report.lines.push_back({"points", text});
  }

 private:
  // Points the targets at the current frame, whose positions are in a new allocation.
  void follow() {
    value_.targets.points = value_.on_atoms ? source_.atoms.positions : points_;
    if (!riders_) return;
    riders_->follow();
    value_.targets.points = riders_->points();
  }

  const AtomsValue& source_;
  std::vector<Vec3> points_;
  std::optional<Riders> riders_;
  TargetsValue value_;
};

Claim claim_points(const Path& path) {
  return molecule_file_kind(path) == MoleculeFile::point_table ? Claim::certain : Claim::none;
}

}  // namespace

StageType points_stage() {
  return {{"points",
           "Targets anywhere, in place of a grid. Without a key they are the atoms themselves.",
           {AtomsValue::kName},
           TargetsValue::kName,
           "",
           {{.key = "file",
             .type = Option::Type::file,
             .help = "A table or .npy of x y z in Å, or any molecule file with coordinates.",
             .claim = claim_points},
            {.key = "select",
             .help = "Targets on these atoms, which move with them. On the command line, write "
                     "points.select.",
             .qualified = true},
            {"bond", Option::Type::text, "",
             "Two atoms, as in 'resid 7 and name C O', or 'FIRST -> SECOND' with two selections: "
             "the field at their midpoint, along the line from the first to the second."}}},
          make_stage<PointsStage>};
}

}  // namespace darkfield
