#include "app/job_run.hpp"

#include "job/output_name.hpp"

namespace darkfield {

JobRun::JobRun(Job& job, RuntimeSettings settings, bool verify, Stopwatch watch, Profile& profile,
               Observer& observer)
    : job_(job),
      watch_(watch),
      profile_(profile),
      observer_(observer),
      network_(job, std::move(settings), verify, profile, observer) {}

void JobRun::prepare_running(const std::vector<std::string>& outputs) {
  outputs_ = outputs;
  for (const std::string& output : outputs) network_.add_output(parse_output(output));
}

void JobRun::prepare_training(TrainingRequest& request, Trainer::AfterStep after_step) {
  trainer_ = request.make_trainer(job_, network_, profile_, observer_);
  if (!trainer_) return prepare_running(request.outputs());
  trainer_->after_step = std::move(after_step);
}

void JobRun::run(const DeviceChoice& choose) {
  const double cpu_seconds = trainer_ ? trainer_->cpu_seconds() : network_.cpu_seconds();
  const double reading = watch_.seconds();
  network_.set_devices(choose(cpu_seconds));
  review_devices(devices_to_use(network_.settings()), network_.settings(), observer_);
  const double choosing = watch_.seconds() - reading;

  Network::Seconds seconds = trainer_ ? trainer_->run(network_.settings()) : network_.run();
  seconds.read += reading;
  seconds.setup += choosing;
  seconds_ = seconds;
}

Report JobRun::report() const {
  Report report;
  trainer_ ? trainer_->report(report) : network_.report(report);
  return report;
}

Json JobRun::seconds_json() const {
  const double total = watch_.seconds();
  const Network::Seconds seconds = seconds_.value_or(Network::Seconds{.read = total});
  return {{"read", seconds.read},
          {"setup", seconds.setup},
          {"compute", seconds.compute},
          {"write", seconds.write},
          {"total", total}};
}

}  // namespace darkfield
