#include "fit/charge_fit.hpp"

#include "base/text.hpp"
#include "fit/fit_objective.hpp"
#include "fit/fit_results.hpp"
#include "fit/solver/normal_equations.hpp"
#include "job/scheduled_run.hpp"
#include "train/trainer.hpp"
#include "train/training_options.hpp"

namespace darkfield {
namespace {

FitJob read_sections(const Job& job, std::vector<PlanRow>& rows) {
  FitJob read;
  for (const JobLayer& layer : job.layers)
    rows.push_back(job.row(rows.size(),
                           {static_cast<const FitSection&>(*layer.type).read(layer.keys(), read)}));
  return read;
}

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

class FitKind final : public JobKind {
 public:
  FitKind() { net_.insert(net_.begin(), gpu_index_option()); }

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

  // Its sections come in one order, so each can only mean one thing.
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
        return make_trainer(job, make_fit_objective(std::move(fit), setup.observer), setup);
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

  std::vector<FitSection> types_ = with_common_keys(fit_sections());
  OptionTable net_ = loop_options();
};

}  // namespace

const JobKind& fit_kind() {
  static const FitKind kind;
  return kind;
}

ChargeFit::ChargeFit(const Job& given, Observer& observer)
    : by_least_squares(lower(given.net_keys().text("optimizer")) == "least_squares"),
      job(read_sections(given, rows)),
      system(job.plan, observer) {
  if (by_least_squares && job.learned.positions) {
    fail("{}: least_squares cannot learn positions; set optimizer=adam and max_batches",
         given.net_keys().place("optimizer").text());
  }
}

// A cost of 0 keeps `auto` from opening a device.
Footprint ChargeFit::footprint() const {
  if (system.conformers() == 0) return {"charges"};
  const auto charges = static_cast<double>(system.charges());
  const double pairs = charges * static_cast<double>(system.points());
  if (by_least_squares)
    return {"charges", NormalEquations::bytes(system.charges()), 0, pairs * charges};
  return {"charges", Descent::kPointBytes * static_cast<double>(system.points()), 2 * pairs};
}

}  // namespace darkfield
