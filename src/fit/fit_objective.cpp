#include "fit/fit_objective.hpp"

#include "fit/fit_results.hpp"

namespace darkfield {
namespace {

class FitObjective final : public Objective {
 public:
  FitObjective(std::unique_ptr<ChargeFit> fit, Observer& observer)
      : fit_(std::move(fit)),
        descent_(std::make_unique<Descent>(fit_->system, fit_->job.learned, fit_->job.method,
                                           fit_->job.tolerance, observer)) {}

  std::string structure() const override {
    return fmt::format("{} values of {} atoms\n", size(), fit_->system.charges());
  }
  std::size_t size() const override { return descent_->parameters(); }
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
    const double loss = descent_->evaluate(*scheduler_, values, gradient);
    parameters_->gradients.buffer().write(gradient.data(), std::span(gradient).size_bytes());
    return loss;
  }

  void add_formats(Results& results, const Checkpoint& state) override {
    add_fit_formats(
        results, fit_->system, true, [&]() -> auto& { return fitted(state.values); });
  }

  void report(Report& report, std::span<const float> values) const override {
    describe_fit(fit_->system, report);
    report_fit(fit_->system, fitted(values), report);
  }

 private:
  const FittedCharges& fitted(std::span<const float> values) const {
    descent_->evaluate(*scheduler_, values, {});
    descent_->check_fitted();
    return descent_->fitted();
  }

  std::unique_ptr<ChargeFit> fit_;
  std::unique_ptr<OneBackend> scheduler_;
  std::unique_ptr<Descent> descent_;
  const Parameters* parameters_ = nullptr;
};

}  // namespace

std::unique_ptr<Objective> make_fit_objective(std::unique_ptr<ChargeFit> fit, Observer& observer) {
  return std::make_unique<FitObjective>(std::move(fit), observer);
}

}  // namespace darkfield
