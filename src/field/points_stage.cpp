// [points]: scattered targets from a file, or the atoms themselves.
#include "base/readable.hpp"
#include "io/molecules/molecule_files.hpp"
#include "job/layer.hpp"
#include "job/report.hpp"

namespace darkfield {
namespace {

class PointsLayer final : public Layer {
 public:
  explicit PointsLayer(const LayerSetup& setup) : source_(setup.input<AtomsValue>()) {
    value_.on_atoms = !setup.options.given("file");
    if (!value_.on_atoms) points_ = read_points(setup.options.file("file"), setup.observer);
    follow();
  }

  Value value() const override { return &value_; }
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
  // Each frame's positions are in new memory.
  void follow() { value_.targets.points = value_.on_atoms ? source_.atoms.positions : points_; }

  const AtomsValue& source_;
  std::vector<Vec3> points_;
  TargetsValue value_;
};

Claim claim_points(const Path& path) {
  return molecule_file_kind(path) == MoleculeFile::point_table ? Claim::certain : Claim::none;
}

}  // namespace

LayerType points_layer() {
  return {"points",
          "Targets anywhere, in place of a grid. Without a file they are the atoms themselves.",
          {ValueType::atoms},
          ValueType::targets,
          "",
          {{.key = "file",
            .type = Option::Type::file,
            .help = "A table or .npy of x y z in Å, or any molecule file with coordinates.",
            .claim = claim_points}},
          make_layer<PointsLayer>};
}

}  // namespace darkfield
