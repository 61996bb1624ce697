// A job from its planning to its report: the steps that the command and the C interface share.
#pragma once

#include "app/load_job.hpp"

namespace darkfield {

class JobRun {
 public:
  // Chooses the devices, given the job's estimated time on the CPU.
  using DeviceChoice = std::function<std::vector<int>(double cpu_seconds)>;

  // Plans the job. `watch` was started before it was loaded.
  JobRun(Job loaded, RuntimeSettings settings, Stopwatch watch, Profile& profile,
         Observer& observer)
      : job_(std::move(loaded)),
        settings_(std::move(settings)),
        watch_(watch),
        observer_(observer),
        run_(job_.kind->plan(job_, {settings_, profile, observer})) {}
  JobRun(const JobRun&) = delete;
  JobRun& operator=(const JobRun&) = delete;

  const Job& job() const { return job_; }
  const Run& planned() const { return *run_; }

  void run(const DeviceChoice& choose);
  // Where the time has gone so far. Until `run`, all of it counts as reading.
  Json seconds_json() const;

 private:
  Job job_;
  RuntimeSettings settings_;
  Stopwatch watch_;
  Observer& observer_;
  std::unique_ptr<Run> run_;
  std::optional<Run::Seconds> seconds_;
};

}  // namespace darkfield
