// A planned job. Each kind of job implements it, and so does the training loop.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "device/runtime.hpp"
#include "job/report.hpp"

namespace darkfield {

// The memory and compute that some work needs on a backend.
struct Footprint {
  std::string shape;
  double bytes = 0;
  double cost = 0;                   // in evaluations; see cpu_seconds()
  std::optional<double> flops = {};  // if not derivable from `cost`
};

// A row of `darkfield check`, for all frames or iterations together.
struct PlanRow {
  std::string label;  // as Job::label gives it
  Footprint footprint;
  std::string_view type = {};  // empty if the row is not a section
  std::string name = {};
  std::vector<std::size_t> inputs = {};
};

// All of these outlive the run.
struct RunSetup {
  const RuntimeSettings& settings;  // its devices are chosen between planning and running
  Profile& profile;
  Observer& observer;
};

class Run {
 public:
  // Reading includes the wait for frames that were not ready.
  struct Seconds {
    double read = 0;
    double setup = 0;
    double compute = 0;
    double write = 0;
  };

  virtual ~Run() = default;

  // Estimated for the native CPU, which must be able to take over from any device.
  virtual std::vector<PlanRow> footprint() const = 0;
  // What planning found out. It must be the same on every rank.
  virtual void describe(Report& /*report*/) const {}
  // Whether it honours JobRequest::verify.
  virtual bool verifies() const { return false; }

  // Runs on the settings' devices. If it throws, no final output has changed; per-frame and
  // per-input outputs, checkpoints and logs may have.
  virtual Seconds run() = 0;
  // These come after `run`, on the first rank.
  virtual void report(Report& report) const = 0;
  virtual std::vector<std::string> results() const = 0;  // the files written
};

}  // namespace darkfield
