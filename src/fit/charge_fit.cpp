#include "fit/charge_fit.hpp"

#include "base/text.hpp"
#include "fit/fit_results.hpp"
#include "fit/fit_sections.hpp"
#include "fit/solver/descent.hpp"
#include "job/scheduled_run.hpp"
#include "train/objective.hpp"
#include "train/optimizer.hpp"
#include "train/trainer.hpp"

namespace darkfield {
namespace {

FitPlan read_sections(const Job& job, std::vector<PlanRow>& rows) {
  FitPlan plan;
  for (const JobLayer& layer : job.layers) {
    const auto& section = static_cast<const FitSection&>(*layer.type);
    rows.push_back(job.row(rows.size(), {section.read(layer.keys(), plan)}));
  }
  return plan;
}

// A fit's parsed sections. Least squares solves it, or the training loop learns it.
struct ChargeFit {
  ChargeFit(const Job& job, Observer& observer)
      : by_least_squares(lower(job.net_keys().text("optimizer")) == "least_squares"),
        system(read_sections(job, rows), observer) {
    if (by_least_squares && system.plan().learned.positions) {
      fail("{}: least_squares cannot learn positions; set optimizer=adam and max_batches",
           job.net_keys().place("optimizer").text());
    }
  }

  // Known once `system` has been read. A cost of 0 keeps `auto` from opening a device.
  Footprint footprint() const {
    if (system.conformers() == 0) return {"charges"};
    const auto charges = static_cast<double>(system.charges());
    const double pairs = charges * static_cast<double>(system.points());
    if (by_least_squares)
      return {"charges", NormalEquations::bytes(system.charges()), 0, pairs * charges};
    return {"charges", Descent::kPointBytes * static_cast<double>(system.points()), 2 * pairs};
  }

  bool by_least_squares;
  std::vector<PlanRow> rows;
  FitSystem system;
};

// Charges and positions as the training loop's objective. The constructor reads every conformer.
class FitObjective final : public Objective {
 public:
  FitObjective(std::unique_ptr<ChargeFit> fit, Observer& observer)
      : fit_(std::move(fit)), descent_(fit_->system, observer) {}

  std::string structure() const override {
    return fmt::format("{} values of {} atoms\n", size(), fit_->system.charges());
  }
  std::size_t size() const override { return descent_.parameters(); }
  std::vector<Segment> segments() const override { return {{0, size()}}; }
  std::vector<float> initial_values() const override { return std::vector<float>(size()); }
  Footprint footprint() const override { return fit_->footprint(); }

  void bind(Backend& backend, const Parameters& parameters) override {
    scheduler_ = std::make_unique<OneBackend>(backend);
    parameters_ = &parameters;
  }

  double add_gradient(std::size_t /*iteration*/) override {
    std::vector<float> values(size()), gradient(values.size());
    parameters_->values.download(values);
    const double loss = descent_.evaluate(*scheduler_, values, gradient);
    parameters_->gradients.buffer().write(gradient.data(), std::span(gradient).size_bytes());
    return loss;
  }

  void add_formats(Results& results, const Checkpoint& state) override {
    add_fit_formats(
        results, fit_->system,
        true, [&]() -> auto& { return descent_.result(*scheduler_, state.values); });
  }

  void report(Report& report, std::span<const float> values) const override {
    describe_fit(fit_->system, report);
    report_fit(fit_->system, descent_.result(*scheduler_, values), report);
  }

 private:
  std::unique_ptr<ChargeFit> fit_;
  std::unique_ptr<OneBackend> scheduler_;
  mutable Descent descent_;  // `report` evaluates the fit again
  const Parameters* parameters_ = nullptr;
};

class LeastSquaresRun final : public ScheduledRun {
 public:
  LeastSquaresRun(const Job& job, std::unique_ptr<ChargeFit> fit, const RunSetup& setup)
      : ScheduledRun(job, setup), fit_(std::move(fit)) {
    add_fit_formats(
        results_, fit_->system, false, [this]() -> auto& { return fitted_; });
    claim_outputs();
    if (!job.request.only_checks) return;
    fit_->system.read(setup.observer, [](Conformer& /*conformer*/, const Species& /*species*/,
                                         double /*weight*/) {});
    check_constraints(fit_->system);
  }

  std::vector<PlanRow> footprint() const override {
    std::vector<PlanRow> rows = fit_->rows;
    rows.push_back({"fit", fit_->footprint()});
    return rows;
  }
  void describe(Report& report) const override { describe_fit(fit_->system, report); }

 private:
  void execute() override {
    warn_of_unshared_work("a fit");
    open_runtime();
    if (!is_first(ranks())) return;
    const double spent =
        timed(seconds_.compute, [&] { fitted_ = fit_in_stages(fit_->system, setup_.observer); });
    setup_.profile.add(Profile::Kind::layer, "fit", spent);
  }

  void report_results(Report& report) const override {
    report_fit(fit_->system, fitted_, report);
    report.json["iterations"] = fitted_.iterations;
    report.json["loss"] = fitted_.loss;
    report.json["converged"] = fitted_.converged;
    if (!fitted_.converged) report.unconverged = "the fit did not converge";
  }

  std::unique_ptr<ChargeFit> fit_;
  FittedCharges fitted_;
};

OptionTable fit_net_options() {
  OptionTable table = loop_options();
  Option& optimizer = *std::ranges::find(table, "optimizer", &Option::key);
  optimizer.choices.emplace_back("least_squares");
  optimizer.help =
      "Training: sgd is darknet's, with momentum; adamw is adam with the decay kept apart from the "
      "gradient. least_squares solves for the charges of a fit, with no loop.";
  return table;
}

class FitKind final : public JobKind {
 public:
  FitKind() {
    net_.insert(net_.begin(), gpu_index_option());
    for (SectionType& type : types_) add_common_keys(type);
  }

  std::string_view noun() const override { return "a fit"; }
  std::vector<const SectionType*> sections() const override { return addresses_of(types_); }
  const OptionTable& net_options(Purpose /*purpose*/) const override { return net_; }

  // A fit has a cost or a restraint, and no section that a fit cannot have.
  bool describes(std::span<const Section> cfg) const override {
    const auto suits = [&](const Section& section) {
      return find_section(section.type) != nullptr;
    };
    return has(cfg, "restraint") || key_without_cost(cfg) != nullptr ||
           (has(cfg, "atoms") && has(cfg, "cost") && std::ranges::all_of(cfg.subspan(1), suits));
  }

  // Enforces the one valid order of a fit's sections.
  Purpose review(std::span<const Section> cfg, Purpose /*asked*/) const override {
    if (const Entry* key = key_without_cost(cfg))
      key->place.fail("this is for a fit, and a fit needs [cost] after [coulomb]");
    const std::vector<std::string> order{"[atoms]", "[points] or [grid]", "[coulomb]", "[cost]",
                                         "[restraint]"};
    for (std::size_t i = 1; i < cfg.size(); ++i) {
      const std::string& wanted = order[std::min(i, order.size()) - 1];
      if (wanted.find("[" + cfg[i].type + "]") == std::string::npos)
        cfg[i].place.fail("a fit is {}; here it needs {}", join(order, ", "), wanted);
    }
    return Purpose::training;
  }

  Path result(const JobRequest& request) const override {
    return request.outputs.empty() ? "" : request.outputs[0];
  }

  std::unique_ptr<Run> plan(Job& job, const RunSetup& setup) const override {
    auto fit = std::make_unique<ChargeFit>(job, setup.observer);
    if (job.request.purpose == Purpose::training) {
      if (!fit->by_least_squares)
        return make_trainer(job, std::make_unique<FitObjective>(std::move(fit), setup.observer),
                            setup);
      for (const Option& option : loop_options()) {
        if (option.key != "optimizer")
          job.net_keys().refuse_overrides(option.key, "on least squares; optimizer=adam iterates");
      }
      if (job.request.resume)
        setup.observer.warn("a least-squares fit keeps no checkpoint, so --resume does nothing");
    }
    return std::make_unique<LeastSquaresRun>(job, std::move(fit), setup);
  }

 private:
  static bool has(std::span<const Section> cfg, std::string_view type) {
    return std::ranges::count(cfg, type, &Section::type) > 0;
  }

  // A key that only a fit has, in a cfg with atoms and no [cost].
  static const Entry* key_without_cost(std::span<const Section> cfg) {
    const auto atoms = std::ranges::find(cfg, "atoms", &Section::type);
    if (atoms == cfg.end() || has(cfg, "cost")) return nullptr;
    const Entry* optimizer = cfg[0].find("optimizer");
    return optimizer != nullptr && lower(optimizer->values[0]) == "least_squares"
               ? optimizer
               : atoms->find("learn");
  }

  std::vector<FitSection> types_ = fit_sections();
  OptionTable net_ = fit_net_options();
};

}  // namespace

const JobKind& fit_kind() {
  static const FitKind kind;
  return kind;
}

}  // namespace darkfield
