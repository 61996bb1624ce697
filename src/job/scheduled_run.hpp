// The base of runs that schedule tasks on a Runtime. It owns their devices, outputs and timing.
#pragma once

#include "job/output_claims.hpp"
#include "job/results.hpp"

namespace darkfield {

class ScheduledRun : public Run {
 public:
  Seconds run() final;
  void report(Report& report) const final;
  std::vector<std::string> results() const final;

 protected:
  ScheduledRun(const Job& job, const RunSetup& setup) : job_(job), setup_(setup), claims_(job) {}

  // Allocates, and reads what can wait until the memory is known to suffice.
  virtual void prepare() {}
  virtual void execute() = 0;
  // These two are called on the first rank alone.
  virtual void finish() {}
  virtual void report_results(Report& report) const = 0;
  // How many copies of the run share this machine's memory.
  virtual std::size_t copies() const { return ranks() != nullptr ? ranks()->local_count() : 1; }

  // Opens the request's outputs in `results_`, and checks that they can be written.
  void claim_outputs(std::size_t frames = 1);
  // Likewise for a file that the job itself names.
  void claim_output(const Path& path, Writer writer);
  void open_runtime();
  void warn_of_unshared_work(std::string_view work) const;
  // Adds the time of `step` to `total` and returns it, less what went to opening a device or
  // building kernels.
  double timed(double& total, const std::function<void()>& step);
  // Writes the outputs with %d if `frame` is given, and otherwise the rest.
  void write(std::optional<std::size_t> frame);
  bool writes_frames() const;
  Ranks* ranks() const { return setup_.settings.ranks; }

  const Job& job_;
  RunSetup setup_;
  OutputClaims claims_;
  Results results_;
  Seconds seconds_;
  std::vector<int> devices_;
  // A derived class's tasks hold buffers on its backends, and are destroyed first.
  std::unique_ptr<Runtime> runtime_;
  std::string device_name_;  // if set, overrides the runtime's
  bool fell_back_ = false;   // on another rank, or in a copy

 private:
  std::vector<std::pair<Output, Writer>> outputs_;
  std::vector<std::string> own_outputs_;
};

}  // namespace darkfield
