// [coulomb]: the potential of the atoms at the targets, and its statistics over frames.
#include <algorithm>

#include "base/profile.hpp"
#include "base/readable.hpp"
#include "field/coulomb/coulomb_options.hpp"
#include "field/coulomb/electric_field.hpp"
#include "field/coulomb/potential.hpp"
#include "field/coulomb/probes.hpp"
#include "field/field.hpp"

namespace darkfield {
namespace {

class CoulombStage final : public Stage {
 public:
  explicit CoulombStage(const StageSetup& setup)
      : observer_(setup.observer),
        field_(read_field(setup)),
        problem_{field_.source.atoms, field_.where.targets, field_.law},
        tolerance_(setup.options.real("tolerance")),
        potential_(read_method(setup.options), tolerance_, observer_),
        verify_(setup.verify),
        wants_electric_(wants_electric_field(setup.options, field_)),
        electric_declined_(!wants_electric_ && setup.options.text("field") != "0") {
    field_.values = &values_;
    addend_file_ = plan_addend(setup.options, field_);
    probes_.emplace(problem_, field_.where.on_atoms);
    if (frame_count() > 1 && !field_.where.on_atoms && probes_->are_atoms()) {
      fail(
          "{} of the points lie on atoms of the first frame, which then move, so they could be "
          "those atoms or fixed places; give no points to follow the atoms, leave the atoms out "
          "with select=, or take one frame with frames=",
          readable_count(probes_->atom_count()));
    }
    add_field_formats(
        setup.results, field_, true,
        observer_, [this](const Output& output) -> auto& { return open(output); });
    setup.accumulators.insert(
        setup.accumulators.end(),
        {&statistics_, &electric_statistics_, &energy_, &used_fast_, &seconds_, &verified_});
  }

  std::any value() const override { return &field_; }

  Footprint footprint(const BackendInfo& backend) const override {
    const auto [fast, cost, work_bytes] = potential_.estimate(problem_, backend);
    const Targets& targets = problem_.targets;
    std::size_t per_point = sizeof(float) + (frame_count() > 1 ? sizeof(double) : 0);
    if (statistics_.has_deviation()) per_point += sizeof(float) + sizeof(double);
    if (!addend_file_.path.empty()) per_point += sizeof(float);
    if (wants_electric_)
      per_point += 3 * (sizeof(float) + (frame_count() > 1 ? sizeof(double) : 0));
    const std::string shape =
        targets.grid ? readable_size(targets.grid->size) : readable_count(targets.count());
    return {fmt::format("{} values, {}", shape, fast ? "fast" : "direct"),
            work_bytes + static_cast<double>(per_point * targets.count()),
            cost + (wants_electric_ ? ElectricField::cost(problem_, backend) : 0)};
  }

  void prepare() override {
    if (!addend_file_.path.empty()) addend_ = read_addend(addend_file_, field_);
    values_.reset(problem_.targets.count());
    if (!wants_electric_) return;
    electric_values_.reset(3 * problem_.targets.count());
    field_.electric = electric_values_;
  }

  void forward(std::size_t frame, Scheduler& scheduler) override {
    const Stopwatch watch;
    if (frame > 0) probes_.emplace(problem_, field_.where.on_atoms);
    const PotentialProblem problem = probes_->problem();
    const SampledError error =
        potential_.compute(scheduler, problem, values_.mutable_host(), samples(frame), &values_);
    seconds_.value += watch.seconds();
    used_fast_.add(potential_.used_fast() ? 1 : 0);
    verified_.add(error.relative, error.points);
    if (!problem_.targets.grid) probes_->add_coincident(values_.mutable_host());
    if (field_.where.on_atoms) sum_energy(values_.on_host());
    if (addend_.size() > 0) {
      const std::span<float> values = values_.mutable_host();
      for (std::size_t i = 0; i < values.size(); ++i) values[i] += addend_[i];
    }
    if (frame_count() > 1) statistics_.add(values_.on_host());
    if (wants_electric_) electric_.compute(scheduler, problem, electric_values_);
    if (frame_count() > 1 && wants_electric_) electric_statistics_.add(electric_values_);
  }

  void finish() override {
    if (frame_count() == 1) return;
    electric_statistics_.mean(electric_values_);
    statistics_.mean(values_.mutable_host());
    if (!statistics_.has_deviation()) return;
    deviation_.reset(values_.size());
    statistics_.deviation(deviation_.mutable_host());
  }

  void describe(Report& report) const override { report.json["units"] = field_.unit.name; }

  void report(Report& report) const override {
    const double rate = static_cast<double>(problem_.atoms.size()) *
                        static_cast<double>(values_.size() * frame_count()) / seconds_.value;
    const bool fast = used_fast_.value > 0;
    report.json["method"] = fast ? "fast" : "direct";
    report.json["evaluations_per_second"] = rate;
    report.lines.push_back({"potential", fmt::format("{}, {}", field_.unit.name, field_.medium)});
    report.lines.push_back(
        {"method", fast ? fmt::format("fast, to a tolerance of {:g}", tolerance_) : "direct"});
    report.lines.push_back(
        {"speed", fmt::format("{} evaluations a second{}", readable_si(rate),
                              fast ? ", as a direct sum would count them" : "")});
    if (verify_) {
      report.json["verify"] = {{"error", verified_.value}, {"points", verified_.count}};
      report.lines.push_back({"error",
                              fmt::format("{:.2e} of the RMS potential, against float64 at {}",
                                          verified_.value, counted(verified_.count, "point")),
                              true});
    }
    if (!problem_.targets.grid) report_points(report);
  }

 private:
  std::size_t frame_count() const { return field_.source.frames; }

  Map& open(const Output& output) {
    written_ = true;
    if (!output.deviation) return values_;
    if (frame_count() == 1)
      fail("{}: a standard deviation needs a trajectory of several frames", output.path.string());
    statistics_.keep_deviation();
    return deviation_;
  }

  // The size of the error sample, which --verify enlarges.
  std::optional<std::size_t> samples(std::size_t frame) const {
    constexpr std::size_t kFirstSample = 4096, kLaterSample = 512;
    if (!verify_) return std::nullopt;
    return frame == 0 ? kFirstSample : kLaterSample;
  }

  void sum_energy(std::span<const float> values) {
    const std::vector<double>& charges = problem_.atoms.charges;
    for (std::size_t i = 0; i < charges.size(); ++i) {
      energy_.value += charges[i] * values[i] / static_cast<double>(2 * frame_count());
    }
  }

  void report_points(Report& report) const {
    const std::span<const float> values = values_.on_host();
    report.json["potentials"] = std::vector<float>(values.begin(), values.end());
    if (wants_electric_) {
      Json& fields = report.json["fields"] = Json::array();
      for (const float* at = electric_values_.begin(); at != electric_values_.end(); at += 3)
        fields.push_back({at[0], at[1], at[2]});
    } else if (electric_declined_) {
      report.lines.push_back(
          {"field", "left out, since it takes the direct sum; field=1 adds it", true});
    }
    if (!written_) report.table = [this, values] { return point_table(field_, values); };
    if (!field_.where.on_atoms) return;
    report.json["energy"] = energy_.value;
    report.json["energy_units"] = field_.unit.energy;
    const std::string mean =
        frame_count() > 1 ? ", the mean of " + counted(frame_count(), "frame") : "";
    report.lines.push_back(
        {"energy", fmt::format("{:.8g} {}{}", energy_.value, field_.unit.energy, mean), true});
  }

  Observer& observer_;
  Field field_;
  Map values_;
  PotentialProblem problem_;  // with the points as given
  std::optional<Probes> probes_;
  double tolerance_;
  Potential potential_;
  bool verify_;
  AddendFile addend_file_;
  HostArray<float> addend_;

  bool wants_electric_;
  bool electric_declined_;  // by field=auto
  ElectricField electric_;
  HostArray<float> electric_values_;
  FrameStatistics electric_statistics_;

  bool written_ = false;
  FrameStatistics statistics_;
  Map deviation_;

  Total energy_;
  Largest used_fast_, seconds_;
  Largest verified_;  // the error of the worst frame
};

}  // namespace

StageType coulomb_stage() {
  StageType type{
      {"coulomb",
       "The Coulomb potential of the atoms at the targets, with open boundaries.",
       {AtomsValue::kName, TargetsValue::kName},
       Field::kName,
       ".dx, .mrc, .map, .ccp4, .cube, .npy or .png on a grid, and .csv, .txt or .npy at points",
       coulomb_options()},
      make_stage<CoulombStage>};
  type.verifies = true;
  return type;
}

}  // namespace darkfield
