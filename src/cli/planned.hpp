// What run, check and train share: everything up to a planned job, and the closing report.
#pragma once

#include "app/job_run.hpp"
#include "cli/commands.hpp"

namespace darkfield::cli {

struct Planned {
  Planned(const Arguments& given, Purpose purpose, Console& observer);

  // Runs the prepared job, prints its report, and returns the exit status.
  int run();

  const Arguments& arguments;
  Console& console;
  Stopwatch watch;
  Profile profile;
  JobRun work;
  DeviceRequest request;

 private:
  // Throws an Error unless `own` is the same on rank 0.
  void require_agreement(std::string_view what, const std::string& own) const;
  // From then on, signals turn into cancellation.
  std::vector<int> choose_devices(double cpu_seconds);
  int print(Report report);
};

void print_report(const Report& report, bool quiet);

}  // namespace darkfield::cli
