// [pb]: the potential of a solute in salt water, and its solvation and binding energies.
#include <algorithm>
#include <optional>
#include <typeinfo>
#include <utility>

#include "base/profile.hpp"
#include "base/readable.hpp"
#include "field/field.hpp"
#include "field/points/probe_columns.hpp"
#include "field/points/probes.hpp"
#include "field/points/riders.hpp"
#include "field/solvation/energy_results.hpp"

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

// Drops the warnings of solves that only repeat another, or that are meant to be coarse.
class SolverObserver final : public Observer {
 public:
  explicit SolverObserver(Observer& caller) : caller_(caller) {}

  void warn(const std::string& message) override {
    if (!is_muted) caller_.warn(message);
  }
  bool cancelled() const override { return caller_.cancelled(); }

  bool is_muted = false;

 private:
  Observer& caller_;
};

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
    field_.values = &values_;
    field_.solved = this;
    add_field_formats(
        setup.results, field_, true,
        setup.observer, [this](const Output& output) -> auto& { return open(output); });
    setup.accumulators.insert(setup.accumulators.end(), {&statistics_, &seconds_});
  }

  std::any value() const override { return &field_; }

  Footprint footprint(const BackendInfo& /*backend*/) const override {
    PbProblem problem = options_.problem(solute_.atoms(), grid());
    PoissonBoltzmann::Estimate work = PoissonBoltzmann::estimate(problem);
    const std::string shape = readable_size(work.grid.size) + " nodes";
    for (const double factor : other_spacings()) {
      problem.lattice.spacing = factor * work.grid.spacing[0];
      const PoissonBoltzmann::Estimate other = PoissonBoltzmann::estimate(problem);
      work.bytes = std::max(work.bytes, other.bytes);
      work.cost += other.cost;
    }
    std::size_t per_point = sizeof(float) + (source_.frames > 1 ? sizeof(double) : 0);
    if (statistics_.has_deviation()) per_point += sizeof(float) + sizeof(double);
    return {shape, work.bytes + static_cast<double>(per_point * value_count()),
            work.cost * (options_.binding.empty() ? 1 : 3)};
  }

  void prepare() override {
    values_.reset(value_count());
    energies_.prepare();
  }

  void forward(std::size_t frame, Scheduler& scheduler) override {
    const Stopwatch watch;
    solute_.follow();
    PbProblem problem = options_.problem(solute_.atoms(), grid());
    std::vector<EnergyResults::Level> levels{solve(scheduler, problem)};
    held_frame_ = source_.file_frame;
    if (has_values_) sample_targets(scheduler);
    for (const double factor : other_spacings()) {
      problem.lattice.spacing = factor * levels[0].complex.grid.spacing[0];
      problem.lattice.may_refine = false;
      held_frame_.reset();
      observer_.is_muted = true;
      levels.push_back(solve(scheduler, problem, ", at a spacing that extrapolate= needs"));
      observer_.is_muted = false;
    }
    energies_.add(frame, solute_, levels,
                  field_.where.riders != nullptr ? values_.on_host() : std::span<const float>());
    seconds_.value += watch.seconds();
  }

  void finish() override {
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

  // As multiples of the solver's.
  std::vector<double> other_spacings() const {
    return options_.extrapolate ? std::vector{2.0, 0.5} : std::vector<double>();
  }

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
    if (options_.extrapolate && 2 * options_.lattice(grid()).spacing > kCoarsestPbSpacing) {
      keys.place("extrapolate")
          .fail("extrapolate needs a pb.spacing of at most {:g} Å", kCoarsestPbSpacing / 2);
    }
  }

  Map& open(const Output& output) {
    is_written_ = has_values_ = true;
    if (!output.deviation) return values_;
    if (source_.frames == 1)
      fail("{}: a standard deviation needs a trajectory of several frames", output.path.string());
    statistics_.keep_deviation();
    return deviation_;
  }

  EnergyResults::Level solve(Scheduler& scheduler, const PbProblem& problem,
                             std::string_view when = "") {
    try {
      if (!options_.binding.empty())
        return binding_energy(solver_, scheduler, problem, solute_.partner(), observer_);
      EnergyResults::Level level;
      level.complex = solver_.solve(scheduler, problem);
      return level;
    } catch (const Error& error) {
      if (typeid(error) != typeid(Error)) throw;
      fail("{}{}{}: {}", source_.title,
           source_.frames > 1 ? fmt::format(", frame {}", source_.file_frame) : "", when,
           error.what());
    }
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
  double probe_radius() const override { return options_.medium.probe_radius; }
  void sample(Scheduler& scheduler, const Targets& targets, std::span<float> values) override {
    if (std::exchange(held_frame_, source_.file_frame) != source_.file_frame) {
      observer_.is_muted = true;
      solver_.solve(scheduler, options_.problem(solute_.atoms(), grid()));
      observer_.is_muted = false;
    }
    solver_.sample(scheduler, targets, values, options_.scale());
  }

  SolverObserver observer_;
  PbOptions options_;
  Field field_;
  const AtomsValue& source_;
  Solute solute_;
  PoissonBoltzmann solver_;
  std::optional<std::size_t> held_frame_;  // whose solution the solver has
  EnergyResults energies_;

  bool has_values_;  // a map that nothing reads is not made
  bool is_written_ = false;
  Map values_, deviation_;
  FrameStatistics statistics_;
  Largest seconds_;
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
