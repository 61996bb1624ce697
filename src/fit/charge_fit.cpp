#include "fit/charge_fit.hpp"

#include "base/text.hpp"
#include "fit/fit_results.hpp"
#include "fit/solver/normal_equations.hpp"
#include "job/report.hpp"

namespace darkfield {

ChargeFit::ChargeFit(const FitJob& job, const Options& net, Observer& observer)
    : job_(job),
      observer_(observer),
      by_least_squares_(lower(net.text("optimizer")) == "least_squares"),
      system_(job.plan, observer) {
  if (by_least_squares_ && job.learned.positions) {
    fail("{}: least_squares cannot learn positions; set optimizer=adam and max_batches",
         net.place("optimizer").text());
  }
}

void ChargeFit::survey() {
  system_.read(observer_,
               [](Conformer& /*conformer*/, const Species& /*species*/, double /*weight*/) {});
  check_constraints(system_);
}

// The sizes are known once the files have been read. A cost of 0 keeps `auto` from opening a
// device.
Footprint ChargeFit::footprint(const BackendInfo& /*backend*/) const {
  if (system_.conformers() == 0) return {"charges"};
  const auto charges = static_cast<double>(system_.charges());
  const double pairs = charges * static_cast<double>(system_.points());
  if (by_least_squares_)
    return {"charges", NormalEquations::bytes(system_.charges()), 0, pairs * charges};
  return {"charges", Descent::kPointBytes * static_cast<double>(system_.points()), 2 * pairs};
}

Writer ChargeFit::writer(const Output& output) {
  const FitWriter write = fit_writer(output);
  if (!write) return {};
  return
      [this, write](OutputFile& file, Scheduler& /*scheduler*/) { write(file, system_, fitted_); };
}

void ChargeFit::forward(std::size_t /*frame*/, Scheduler& /*scheduler*/) {
  fitted_ = fit_in_stages(system_, observer_);
}

void ChargeFit::describe(Report& report) const {
  describe_fit(system_, report);
}

void ChargeFit::report(Report& report) const {
  report_fit(system_, fitted_, report);
  report.json["iterations"] = fitted_.iterations;
  report.json["loss"] = fitted_.loss;
  report.json["converged"] = fitted_.converged;
  if (!fitted_.converged) report.unconverged = "the fit did not converge";
}

}  // namespace darkfield
