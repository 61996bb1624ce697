// [points]: scattered targets from a file, or the atoms themselves.
#include "base/readable.hpp"
#include "field/field.hpp"
#include "io/molecules/molecule_files.hpp"

namespace darkfield {
namespace {

class PointsStage final : public Stage {
 public:
  explicit PointsStage(const StageSetup& setup) : source_(setup.input<AtomsValue>()) {
    value_.on_atoms = !setup.options.given("file");
    if (!value_.on_atoms) points_ = read_points(setup.options.file("file"), setup.observer);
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
    report.json["points"] = value_.targets.count();
    report.lines.push_back(
        {"points", value_.on_atoms ? "the atoms themselves" : readable_count(points_.size())});
  }

 private:
  // Points the targets at the current frame, whose positions are in a new allocation.
  void follow() { value_.targets.points = value_.on_atoms ? source_.atoms.positions : points_; }

  const AtomsValue& source_;
  std::vector<Vec3> points_;
  TargetsValue value_;
};

Claim claim_points(const Path& path) {
  return molecule_file_kind(path) == MoleculeFile::point_table ? Claim::certain : Claim::none;
}

}  // namespace

StageType points_stage() {
  return {{"points",
           "Targets anywhere, in place of a grid. Without a file they are the atoms themselves.",
           {AtomsValue::kName},
           TargetsValue::kName,
           "",
           {{.key = "file",
             .type = Option::Type::file,
             .help = "A table or .npy of x y z in Å, or any molecule file with coordinates.",
             .claim = claim_points}}},
          make_stage<PointsStage>};
}

}  // namespace darkfield
