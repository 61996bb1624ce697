#include "app/job_run.hpp"

namespace darkfield {

void JobRun::run(const DeviceChoice& choose) {
  double cost = 0;
  for (const PlanRow& row : run_->footprint()) cost += row.footprint.cost;
  const double reading = watch_.seconds();
  settings_.devices = choose(cpu_seconds(cost));
  review_devices(settings_.devices, settings_, observer_);
  const double choosing = watch_.seconds() - reading;
  Run::Seconds seconds = run_->run();
  seconds.read += reading;
  seconds.setup += choosing;
  seconds_ = seconds;
}

Json JobRun::seconds_json() const {
  const double total = watch_.seconds();
  const Run::Seconds seconds = seconds_.value_or(Run::Seconds{.read = total});
  return {{"read", seconds.read},
          {"setup", seconds.setup},
          {"compute", seconds.compute},
          {"write", seconds.write},
          {"total", total}};
}

}  // namespace darkfield
