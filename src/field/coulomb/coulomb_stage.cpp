// [coulomb]: the potential of the atoms at the targets, and its statistics over frames.
#include <algorithm>
#include <functional>
#include <optional>

#include "base/profile.hpp"
#include "base/readable.hpp"
#include "field/coulomb/coulomb_options.hpp"
#include "field/field.hpp"
#include "field/mean/device_mean.hpp"
#include "field/points/point_results.hpp"
#include "field/points/probe_exclusions.hpp"
#include "field/points/probes.hpp"
#include "field/points/riders.hpp"

namespace darkfield {
namespace {

class CoulombStage final : public Stage {
 public:
  explicit CoulombStage(const StageSetup& setup)
      : observer_(setup.observer),
        field_(read_field(setup)),
        exclusions_(setup.options, field_),
        tolerance_(setup.options.real("tolerance")),
        potential_(read_method(setup.options), tolerance_, observer_),
        has_electric_(wants_electric_field(setup.options, field_)),
        verify_(setup.verify) {
    field_.values = &values_;
    field_.forgo_values = [this] { is_forgone_ = !verify_; };
    addend_file_ = plan_addend(setup.options, field_);
    match_probes();
    check_fixed_points(setup.options);
    if (field_.where.targets.grid && field_.source.boundary == Boundary::periodic &&
        frame_count() > 1 && !verify_ && addend_file_.path.empty() && setup.consumers.empty()) {
      device_mean_.emplace(potential_, statistics_,
                           [this](Scheduler& scheduler, const PotentialProblem& problem) {
                             sum_frame(0, scheduler, problem);
                           });
    }
    add_field_formats(
        setup.results, field_, true,
        observer_, [this](const Output& output) -> auto& { return open(output); });
    if (!field_.where.targets.grid) points_.emplace(setup, field_, has_electric_);
    setup.accumulators.insert(setup.accumulators.end(),
                              {&statistics_, &used_fast_, &seconds_, &verified_});
  }

  std::any value() const override { return &field_; }

  Footprint footprint(const BackendInfo& backend) const override {
    if (is_forgone_) return {"not needed"};
    const auto [fast, cost, work_bytes] =
        potential_.estimate(probes_->problem(), backend, has_electric_);
    const Targets& targets = field_.where.targets;
    std::size_t per_point = sizeof(float) + (frame_count() > 1 ? sizeof(double) : 0);
    if (statistics_.has_deviation()) per_point += sizeof(float) + sizeof(double);
    if (!addend_file_.path.empty()) per_point += sizeof(float);
    const std::string shape =
        targets.grid ? readable_size(targets.grid->size) : readable_count(targets.count());
    return {fmt::format("{} values, {}", shape, fast ? "fast" : "direct"),
            work_bytes + static_cast<double>(per_point * targets.count()) +
                (points_ ? points_->bytes() : 0),
            cost};
  }

  void prepare() override {
    if (is_forgone_) return;
    if (!addend_file_.path.empty()) addend_ = read_addend(addend_file_, field_);
    values_.reset(field_.where.targets.count());
    if (points_) points_->prepare();
  }

  void forward(std::size_t frame, Scheduler& scheduler) override {
    if (is_forgone_) return;
    const Stopwatch watch;
    if (frame > 0) match_probes();
    if (device_mean_) {
      device_mean_->add(scheduler, probes_->problem());
    } else {
      sum_frame(frame, scheduler, probes_->problem());
    }
    seconds_.value += watch.seconds();
  }

  void flush(Scheduler& scheduler) override {
    if (device_mean_) device_mean_->flush(scheduler);
  }

  void finish() override {
    if (frame_count() == 1) return;
    if (points_) points_->finish();
    statistics_.finish(values_, deviation_);
  }

  void describe(Report& report) const override {
    report.json["units"] = field_.unit.name;
    if (field_.source.boundary == Boundary::periodic && !field_.law.screened())
      describe_background(field_.source, report);
    exclusions_.describe(report);
  }

  void report(Report& report) const override {
    const double rate = static_cast<double>(field_.source.atoms.size()) *
                        static_cast<double>(values_.size() * frame_count()) / seconds_.value;
    const bool fast = used_fast_.value > 0;
    report.lines.push_back({"potential", fmt::format("{}, {}", field_.unit.name, field_.medium)});
    if (is_forgone_) return;
    report.json["method"] = fast ? "fast" : "direct";
    report.json["evaluations_per_second"] = rate;
    const bool is_open = field_.source.boundary == Boundary::open;
    report.lines.push_back(
        {"method", fast      ? fmt::format("fast{}, to a tolerance of {:g}",
                                      is_open ? "" : " (particle-mesh Ewald)", tolerance_)
                   : is_open ? "direct"
                             : "direct (Ewald's sum in float64)"});
    if (is_open) {
      report.lines.push_back(
          {"speed", fmt::format("{} evaluations a second{}", readable_si(rate),
                                fast ? ", as a direct sum would count them" : "")});
    } else if (frame_count() > 1) {
      report.lines.push_back(
          {"speed", fmt::format("{:.1f} frames a second, in the sum alone",
                                static_cast<double>(frame_count()) / seconds_.value)});
    }
    if (verify_) {
      report.json["verify"] = {{"error", verified_.value}, {"points", verified_.count}};
      report.lines.push_back(
          {"error",
           fmt::format("{:.2e} of the RMS potential{}, against float64 at {}", verified_.value,
                       field_.electric.empty() ? "" : " or field",
                       counted(verified_.count, "point")),
           true});
    }
    if (!points_) return;
    points_->report(report);
    if (!written_ && !points_->is_written())
      report.table = [this] { return point_table(field_, values_.on_host()); };
  }

 private:
  std::size_t frame_count() const { return field_.source.frames; }

  void sum_frame(std::size_t frame, Scheduler& scheduler, const PotentialProblem& problem) {
    const std::span<float> values = values_.mutable_host();
    const SumOutputs outputs = points_ ? points_->outputs(values) : SumOutputs{values};
    const SampledError error =
        potential_.compute(scheduler, problem, outputs, samples(frame), &values_);
    used_fast_.add(potential_.used_fast() ? 1 : 0);
    verified_.add(error.relative, error.points);
    if (points_) {
      probes_->add_coincident(values_.mutable_host());
      points_->add(frame, problem);
    }
    if (addend_.size() > 0)
      std::ranges::transform(values_.mutable_host(), addend_, values.begin(), std::plus());
    if (frame_count() > 1) statistics_.add(values_.on_host());
  }

  Map& open(const Output& output) {
    written_ = true;
    if (output.each_frame) device_mean_.reset();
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

  void match_probes() {
    const AtomsValue& source = field_.source;
    const PotentialProblem given{source.atoms,    field_.where.targets,         field_.law,
                                 source.boundary, source.cell.value_or(Cell()), exclusions_.sets()};
    const Riders* riders = field_.where.riders;
    exclusions_.assign(riders != nullptr ? probes_.emplace(given, riders->atoms_under())
                                         : probes_.emplace(given, field_.where.on_atoms));
  }

  void check_fixed_points(const Options& options) const {
    const TargetsValue& where = field_.where;
    if (where.targets.grid || where.on_atoms || where.riders != nullptr) return;
    if (frame_count() > 1) probes_->refuse_if_atoms();
    if (exclusions_.sets() != nullptr && (frame_count() > 1 || probes_->atom_count() == 0)) {
      options.place("exclude").fail(
          "exclude is for targets on atoms, and these points are fixed places; use points.select=, "
          "or leave atoms out with select=");
    }
  }

  Observer& observer_;
  Field field_;
  Map values_;
  ProbeExclusions exclusions_;
  std::optional<Probes> probes_;
  double tolerance_;
  Potential potential_;
  bool has_electric_;
  bool verify_;
  AddendFile addend_file_;
  HostArray<float> addend_;
  std::optional<PointResults> points_;  // unless the targets are a grid

  bool written_ = false;
  bool is_forgone_ = false;
  FrameStatistics statistics_;
  Map deviation_;
  std::optional<DeviceMean> device_mean_;  // unless something reads each frame's values

  Largest used_fast_, seconds_;
  Largest verified_;  // the error of the worst frame
};

}  // namespace

StageType coulomb_stage() {
  StageType type{
      {"coulomb",
       "The Coulomb potential of the atoms at the targets, with open or periodic boundaries.",
       {AtomsValue::kName, TargetsValue::kName},
       Field::kName,
       ".dx, .mrc, .map, .ccp4, .cube, .npy or .png on a grid, and .csv, .txt or .npy at points",
       coulomb_options()},
      make_stage<CoulombStage>};
  type.verifies = true;
  return type;
}

}  // namespace darkfield
