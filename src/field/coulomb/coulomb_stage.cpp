// [coulomb]: the potential of the atoms at the targets, and its statistics over frames.
#include <algorithm>

#include "base/profile.hpp"
#include "base/readable.hpp"
#include "field/coulomb/addend.hpp"
#include "field/coulomb/coulomb_options.hpp"
#include "field/coulomb/electric_field.hpp"
#include "field/coulomb/potential.hpp"
#include "field/coulomb/probes.hpp"
#include "field/field_writers.hpp"
#include "job/frame_statistics.hpp"
#include "job/report.hpp"
#include "nn/ops/molecule_grids.hpp"

namespace darkfield {
namespace {

class CoulombLayer final : public Layer {
 public:
  explicit CoulombLayer(const LayerSetup& setup)
      : observer_(setup.observer),
        tensor_{{}, {}, read_field(setup)},
        field_(*tensor_.field),
        problem_{field_.source.atoms, field_.where.targets, field_.law},
        tolerance_(setup.options.real("tolerance")),
        potential_(read_method(setup.options), tolerance_, observer_),
        verify_(setup.verify),
        wants_electric_(wants_electric_field(setup.options, field_)),
        electric_declined_(!wants_electric_ && setup.options.text("field") != "0") {
    const Targets& targets = problem_.targets;
    tensor_.shape =
        targets.grid ? Shape{1, 1, targets.grid->size, 3} : Shape{1, 1, {1, 1, targets.count()}, 1};
    addend_file_ = plan_addend(setup.options, field_);
    probes_.emplace(problem_, field_.where.on_atoms);
    if (frames() > 1 && !field_.where.on_atoms && probes_->are_atoms()) {
      fail(
          "{} of the points lie on atoms of the first frame, which then move, so they could be "
          "those atoms or fixed places; give no points to follow the atoms, leave the atoms out "
          "with select=, or take one frame with frames=",
          readable_count(probes_->atom_count()));
    }
  }

  Value value() const override { return &tensor_; }

  Footprint footprint(const BackendInfo& backend) const override {
    const auto [fast, cost, work_bytes] = potential_.estimate(problem_, backend);
    const Targets& targets = problem_.targets;
    std::size_t per_point = sizeof(float) + (frames() > 1 ? sizeof(double) : 0);
    if (wants_deviation_) per_point += sizeof(float) + sizeof(double);
    if (!addend_file_.path.empty()) per_point += sizeof(float);
    if (wants_electric_) per_point += 3 * (sizeof(float) + (frames() > 1 ? sizeof(double) : 0));
    const std::string shape =
        targets.grid ? readable_size(targets.grid->size) : readable_count(targets.count());
    return {fmt::format("{} values, {}", shape, fast ? "fast" : "direct"),
            work_bytes + static_cast<double>(per_point * targets.count()),
            cost + (wants_electric_ ? ElectricField::cost(problem_, backend) : 0)};
  }

  Writer writer(const Output& output) override {
    Writer made =
        field_writer(field_, output.deviation ? deviation_ : tensor_.values, output, observer_);
    if (!made) return made;
    if (output.deviation && frames() == 1) {
      fail("{}: a standard deviation needs a trajectory of several frames", output.path.string());
    }
    wants_deviation_ |= output.deviation;
    written_ = true;
    return made;
  }

  void prepare() override {
    if (!addend_file_.path.empty()) addend_ = read_addend(addend_file_, field_);
    tensor_.values.reset(problem_.targets.count());
    if (frames() > 1) statistics_.emplace(wants_deviation_);
    if (!wants_electric_) return;
    electric_values_.reset(3 * problem_.targets.count());
    tensor_.field->electric = electric_values_;
    if (frames() > 1) electric_statistics_.emplace(false);
  }

  void forward(std::size_t frame, Scheduler& scheduler) override {
    const Stopwatch watch;
    if (frame > 0) probes_.emplace(problem_, field_.where.on_atoms);
    const PotentialProblem problem = probes_->problem();
    const SampledError error =
        potential_.compute(scheduler, problem, tensor_.values, samples(frame));
    seconds_ += watch.seconds();
    used_fast_ |= potential_.used_fast();
    if (error.relative >= verified_.relative) verified_ = error;
    probes_->add_coincident(tensor_.values);
    if (field_.where.on_atoms) sum_energy();
    for (std::size_t i = 0; i < addend_.size(); ++i) tensor_.values[i] += addend_[i];
    if (statistics_) statistics_->add(tensor_.values);
    if (wants_electric_) electric_.compute(scheduler, problem, electric_values_);
    if (electric_statistics_) electric_statistics_->add(electric_values_);
  }

  void add_frames_of(const Layer& copy) override {
    const auto& other = dynamic_cast<const CoulombLayer&>(copy);
    if (statistics_) statistics_->add(other.statistics_.value());
    if (electric_statistics_) electric_statistics_->add(other.electric_statistics_.value());
    energy_ += other.energy_;
    used_fast_ |= other.used_fast_;
    seconds_ = std::max(seconds_, other.seconds_);
    if (other.verified_.relative >= verified_.relative) verified_ = other.verified_;
  }

  void pool_frames(Ranks& ranks) override {
    if (statistics_) statistics_->pool(ranks);
    if (electric_statistics_) electric_statistics_->pool(ranks);
    ranks.sum(std::span(&energy_, 1));
    used_fast_ = ranks.largest(used_fast_ ? 1 : 0) > 0;
    seconds_ = ranks.largest(seconds_);
    verified_.relative = ranks.largest(verified_.relative);
  }

  void finish() override {
    if (electric_statistics_) electric_statistics_->mean(electric_values_);
    if (!statistics_) return;
    statistics_->mean(tensor_.values);
    if (!wants_deviation_) return;
    deviation_.reset(tensor_.values.size());
    statistics_->deviation(deviation_);
  }

  void describe(Report& report) const override { report.json["units"] = field_.unit.name; }

  void report(Report& report) const override {
    const double rate = static_cast<double>(problem_.atoms.size()) *
                        static_cast<double>(tensor_.values.size() * frames()) / seconds_;
    report.json["method"] = used_fast_ ? "fast" : "direct";
    report.json["evaluations_per_second"] = rate;
    report.lines.push_back({"potential", fmt::format("{}, {}", field_.unit.name, field_.medium)});
    report.lines.push_back({"method", used_fast_
                                          ? fmt::format("fast, to a tolerance of {:g}", tolerance_)
                                          : "direct"});
    report.lines.push_back(
        {"speed", fmt::format("{} evaluations a second{}", readable_si(rate),
                              used_fast_ ? ", as a direct sum would count them" : "")});
    if (verify_) {
      report.json["verify"] = {{"error", verified_.relative}, {"points", verified_.points}};
      report.lines.push_back({"error",
                              fmt::format("{:.2e} of the RMS potential, against float64 at {}",
                                          verified_.relative, counted(verified_.points, "point")),
                              true});
    }
    if (!problem_.targets.grid) report_points(report);
  }

 private:
  std::size_t frames() const { return field_.source.frames; }

  // With --verify it is the larger sample that each result must pass.
  std::optional<std::size_t> samples(std::size_t frame) const {
    constexpr std::size_t kFirstSample = 4096, kLaterSample = 512;
    if (!verify_) return std::nullopt;
    return frame == 0 ? kFirstSample : kLaterSample;
  }

  void sum_energy() {
    const std::vector<double>& charges = problem_.atoms.charges;
    for (std::size_t i = 0; i < charges.size(); ++i) {
      energy_ += charges[i] * tensor_.values[i] / static_cast<double>(2 * frames());
    }
  }

  void report_points(Report& report) const {
    report.json["potentials"] = std::vector<float>(tensor_.values.begin(), tensor_.values.end());
    if (wants_electric_) {
      Json& fields = report.json["fields"] = Json::array();
      for (const float* at = electric_values_.begin(); at != electric_values_.end(); at += 3)
        fields.push_back({at[0], at[1], at[2]});
    } else if (electric_declined_) {
      report.lines.push_back(
          {"field", "left out, since it takes the direct sum; field=1 adds it", true});
    }
    if (!written_) report.table = [this] { return point_table(field_, tensor_.values); };
    if (!field_.where.on_atoms) return;
    report.json["energy"] = energy_;
    report.json["energy_units"] = field_.unit.energy;
    const std::string mean = frames() > 1 ? ", the mean of " + counted(frames(), "frame") : "";
    report.lines.push_back(
        {"energy", fmt::format("{:.8g} {}{}", energy_, field_.unit.energy, mean), true});
  }

  Observer& observer_;
  Tensor tensor_;
  const Field& field_;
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
  std::optional<FrameStatistics> electric_statistics_;

  bool written_ = false;
  bool wants_deviation_ = false;
  std::optional<FrameStatistics> statistics_;
  HostArray<float> deviation_;

  bool used_fast_ = false;
  double seconds_ = 0;
  double energy_ = 0;
  SampledError verified_;  // of the worst frame
};

}  // namespace

LayerType coulomb_layer() {
  return also_in_models({"coulomb",
                         "The Coulomb potential of the atoms at the targets, with open boundaries.",
                         {ValueType::atoms, ValueType::targets},
                         ValueType::tensor,
                         kFieldFormats,
                         coulomb_options(),
                         make_layer<CoulombLayer>},
                        batch_coulomb);
}

}  // namespace darkfield
