// [pb]: the potential of a solute in salt water, and its solvation and binding energies.
#include <optional>
#include <utility>

#include "base/citing.hpp"
#include "base/profile.hpp"
#include "base/readable.hpp"
#include "field/field.hpp"
#include "field/points/probe_columns.hpp"
#include "field/points/probes.hpp"
#include "field/points/riders.hpp"
#include "field/solvation/energy_results.hpp"
#include "job/first_warning.hpp"

namespace darkfield {
namespace {

Field solvated_field(const StageSetup& setup, const PbOptions& options) {
  const PbMedium& medium = options.medium;
  const PairLaw in_solvent{
      .scale = coulomb_constant(options.unit, medium.temperature) / medium.dielectric,
      .kappa = medium.kappa()};
  return {
      setup.input<AtomsValue>(), setup.input<TargetsValue>(), in_solvent, options.unit,
      medium.temperature,        describe_pb_medium(medium),  true,       options.surface_range};
}

class PbStage final : public Stage, private SolvedSolute {
 public:
  explicit PbStage(const StageSetup& setup)
      : observer_(setup.observer),
        options_(read_pb_options(setup.options)),
        field_(solvated_field(setup, options_)),
        source_(field_.source),
        solute_(source_, options_, setup.options.place("binding"), setup.observer),
        solver_(observer_),
        energies_(setup, source_, options_, [this] { return probe_names(); }),
        has_values_(!grid() || !setup.consumers.empty()) {
    check_keys(setup.options);
    if (const PbLattice lattice = options_.lattice(grid()); !lattice.may_refine) {
      spacing_ = lattice.spacing;
    } else if (source_.frames > 1) {
      first_.emplace(FirstFrame{solute_, source_.file_frame});
    }
    field_.values = &values_;
    field_.solved = this;
    add_field_formats(
        setup.results, field_, true,
        setup.observer, [this](const Output& output) -> auto& { return open(output); });
    setup.accumulators.insert(setup.accumulators.end(), {&statistics_, &seconds_, &doubt_});
  }

  std::any value() const override { return &field_; }

  Footprint footprint(const BackendInfo& /*backend*/) const override {
    const PoissonBoltzmann::Estimate work = estimate_energies(
        options_.problem(solute_.atoms(), grid()), !options_.binding.empty(), options_.extrapolate);
    std::size_t per_point = sizeof(float) + (source_.frames > 1 ? sizeof(double) : 0);
    if (statistics_.has_deviation()) per_point += sizeof(float) + sizeof(double);
    return {readable_size(work.grid.size) + " nodes",
            work.bytes + static_cast<double>(per_point * value_count()), work.cost};
  }

  void prepare() override {
    values_.reset(value_count());
    energies_.prepare();
  }

  void forward(std::size_t frame, Scheduler& scheduler) override {
    const Stopwatch watch;
    solute_.follow();
    settle_spacing(scheduler);
    held_frame_.reset();
    const EnergyRequest request{problem_of(solute_), solute_.partner(),
                                options_.extrapolate ? &solver_ : nullptr, [&] {
                                  if (has_values_) sample_targets(scheduler);
                                }};
    const std::vector<BindingEnergy> levels = solve(scheduler, request, source_.file_frame);
    if (!options_.extrapolate) held_frame_ = source_.file_frame;
    spacing_ = levels[0].spacing();
    if (const std::string doubt = levels[0].doubt(); !doubt.empty())
      doubt_.add(frame, subject(source_.file_frame) + ": " + doubt);
    energies_.add(frame, solute_, levels,
                  field_.where.riders != nullptr ? values_.on_host() : std::span<const float>());
    seconds_.value += watch.seconds();
  }

  void finish() override {
    if (!doubt_.text().empty()) observer_.warn(doubt_.text());
    if (source_.frames > 1 && has_values_) statistics_.finish(values_, deviation_);
  }

  void describe(Report& report) const override {
    report.json["units"] = field_.unit.name;
    report.json["radii"] = solute_.radii_origin();
    report.lines.push_back({"radii", describe_radii(solute_.radii_origin(), options_.radii)});
    report.lines.push_back({"potential", fmt::format("{}, {}", field_.unit.name, field_.medium)});
  }

  void report(Report& report) const override {
    if (source_.frames > 1) {
      report.lines.push_back(
          {"speed", fmt::format("{:.1f} frames a second, in the solver alone",
                                static_cast<double>(source_.frames) / seconds_.value)});
    }
    energies_.report(report);
    if (grid()) return;
    const std::span<const float> values = values_.on_host();
    if (report.shows_json) report.json["potentials"] = std::vector(values.begin(), values.end());
    if (!is_written_ && !energies_.has_series())
      report.table = [this] { return point_table(field_, values_.on_host()); };
  }

 private:
  const std::optional<Grid>& grid() const { return field_.where.targets.grid; }
  std::size_t value_count() const { return has_values_ ? field_.where.targets.count() : 0; }

  std::vector<std::string> probe_names() const {
    if (field_.where.riders == nullptr) return {};
    return ProbeColumns(field_, false).names();
  }

  PotentialProblem probed() const { return {source_.atoms, field_.where.targets, field_.law}; }
  bool has_fixed_points() const {
    return !grid() && !field_.where.on_atoms && field_.where.riders == nullptr;
  }

  void check_keys(const Options& keys) const {
    if (has_bonds(field_.where))
      keys.place().fail("[pb] gives potentials, and no field along a bond; use points.select=");
    if (has_fixed_points() && source_.frames > 1) Probes(probed(), false).refuse_if_atoms();
  }

  Map& open(const Output& output) {
    is_written_ = has_values_ = true;
    if (!output.deviation) return values_;
    if (source_.frames == 1)
      fail("{}: a standard deviation needs a trajectory of several frames", output.path.string());
    statistics_.keep_deviation();
    return deviation_;
  }

  std::string subject(std::size_t file_frame) const {
    return source_.frames > 1 ? fmt::format("{}, frame {}", source_.title, file_frame)
                              : source_.title;
  }

  PbProblem problem_of(const Solute& solute) const {
    PbProblem problem = options_.problem(solute.atoms(), grid());
    problem.input_indices = solute.input_indices();
    problem.lattice.spacing = spacing_.value_or(problem.lattice.spacing);
    problem.lattice.may_refine = !spacing_;
    return problem;
  }

  std::vector<BindingEnergy> solve(Scheduler& scheduler, const EnergyRequest& request,
                                   std::size_t file_frame) {
    return citing(subject(file_frame),
                  [&] { return solve_energies(solver_, scheduler, request, observer_); });
  }

  // Every frame takes the spacing that the first comes to, lest the energies have steps. A device
  // or rank that starts on another frame solves the first too.
  void settle_spacing(Scheduler& scheduler) {
    if (spacing_ || !first_ || first_->file_frame == source_.file_frame) return;
    const Solute& solute = first_->solute;
    spacing_ =
        solve(scheduler, {problem_of(solute), solute.partner()}, first_->file_frame)[0].spacing();
  }

  void sample_targets(Scheduler& scheduler) {
    std::optional<Probes> probes;
    if (has_fixed_points()) probes.emplace(probed(), false);
    solver_.sample(scheduler, probes ? probes->problem().targets : field_.where.targets,
                   values_.mutable_host(), options_.scale());
    if (source_.frames > 1) statistics_.add(values_.on_host());
  }

  const Atoms& atoms() override {
    solute_.follow();
    return solute_.atoms();
  }
  const std::vector<float>& radii() const override { return solute_.radii(); }
  double probe_radius() const override { return options_.medium.probe_radius; }
  void sample(Scheduler& scheduler, const Targets& targets, std::span<float> values) override {
    if (std::exchange(held_frame_, source_.file_frame) != source_.file_frame) {
      settle_spacing(scheduler);
      solve(scheduler, {problem_of(solute_)}, source_.file_frame);
    }
    solver_.sample(scheduler, targets, values, options_.scale());
  }

  struct FirstFrame {
    Solute solute;
    std::size_t file_frame;
  };

  Observer& observer_;
  PbOptions options_;
  Field field_;
  const AtomsValue& source_;
  Solute solute_;
  std::optional<FirstFrame> first_;  // of a trajectory, if the solver may refine
  std::optional<double> spacing_;    // the solver's, once it is settled
  PoissonBoltzmann solver_;
  std::optional<std::size_t> held_frame_;  // whose solution the solver has
  EnergyResults energies_;

  bool has_values_;  // a map that nothing reads is not made
  bool is_written_ = false;
  Map values_, deviation_;
  FrameStatistics statistics_;
  Largest seconds_;
  FirstWarning doubt_;
};

}  // namespace

StageType pb_stage() {
  StageType type{
      {"pb",
       "The Poisson-Boltzmann potential of a solute in salt water, and its polar solvation and "
       "binding energies.",
       {AtomsValue::kName, TargetsValue::kName},
       Field::kName,
       ".dx, .mrc, .map, .ccp4, .cube, .npy or .png on a grid, .csv, .txt or .npy at points, and "
       "energies as .csv",
       pb_options()},
      make_stage<PbStage>};
  type.asks = AtomsValue::kAsksSolute;
  return type;
}

}  // namespace darkfield
