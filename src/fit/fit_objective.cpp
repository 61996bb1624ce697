#include "fit/fit_objective.hpp"

#include "fit/fit_results.hpp"

namespace darkfield {
namespace {

// Training has no standby: a device that fails ends the run, which can be resumed.
class OneBackend final : public Scheduler {
 public:
  explicit OneBackend(Backend& backend) : backend_(backend) {}

  void run(Task& task) override { run_on(backend_, task); }
  Backend* standby() override { return nullptr; }
  void fall_back(const DeviceError& error) override { throw error; }

 private:
  Backend& backend_;
};

class FitObjective final : public Objective {
 public:
  FitObjective(ChargeFit& fit, Observer& observer)
      : fit_(fit),
        descent_(std::make_unique<Descent>(fit.system(), fit.job().learned, fit.job().method,
                                           fit.job().tolerance, observer)) {}

  std::string structure() const override {
    return fmt::format("{} values of {} atoms\n", size(), fit_.system().charges());
  }
  std::size_t size() const override { return descent_->parameters(); }
  std::vector<Segment> segments() const override { return {{0, size()}}; }
  std::vector<float> initial_values() const override { return std::vector<float>(size()); }
  Footprint footprint() const override { return fit_.footprint({}); }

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

  // NAME.log.csv and NAME.log.png are left to the loop's log.
  ValuesWriter writer(const Output& output) override {
    const FitWriter write = fit_writer(output);
    if (!write || format_extension(output.path.stem()) == ".log") return {};
    return
        [this, write](OutputFile& file, std::span<const float> values, std::size_t /*iterations*/) {
          write(file, fit_.system(), fitted(values));
        };
  }
  std::string_view formats() const override { return kFitFormats; }

  void report(Report& report, std::span<const float> values) const override {
    describe_fit(fit_.system(), report);
    report_fit(fit_.system(), fitted(values), report);
  }

 private:
  const FittedCharges& fitted(std::span<const float> values) const {
    descent_->evaluate(*scheduler_, values, {});
    descent_->check_fitted();
    return descent_->fitted();
  }

  ChargeFit& fit_;
  std::unique_ptr<OneBackend> scheduler_;
  std::unique_ptr<Descent> descent_;
  const Parameters* parameters_ = nullptr;
};

}  // namespace

std::unique_ptr<Objective> make_fit_objective(ChargeFit& fit, Observer& observer) {
  return std::make_unique<FitObjective>(fit, observer);
}

}  // namespace darkfield
