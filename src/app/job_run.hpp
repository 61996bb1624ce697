// A job from its planning to its report: the steps that the command and the C interface share.
#pragma once

#include "app/training_request.hpp"
#include "job/report.hpp"

namespace darkfield {

class JobRun {
 public:
  // Gives the devices for work that would take so many seconds on the CPU.
  using DeviceChoice = std::function<std::vector<int>(double cpu_seconds)>;

  // Plans the network. `watch` was started before the job was loaded.
  JobRun(Job& job, RuntimeSettings settings, bool verify, Stopwatch watch, Profile& profile,
         Observer& observer);

  const Network& network() const { return network_; }

  // One of these two comes before `run`.
  void prepare_running(const std::vector<std::string>& outputs);
  void prepare_training(TrainingRequest& request, Trainer::AfterStep after_step = {});
  // Words that change if the samples to train on do.
  std::string data_summary() const { return trainer_ ? trainer_->data_summary() : ""; }

  void run(const DeviceChoice& choose);

  // After `run`, on the first rank.
  Report report() const;
  std::vector<std::string> written() const { return trainer_ ? trainer_->written() : outputs_; }
  // Where the time has gone so far. Until `run`, all of it counts as reading.
  Json seconds_json() const;

 private:
  Job& job_;
  Stopwatch watch_;
  Profile& profile_;
  Observer& observer_;
  Network network_;
  std::unique_ptr<Trainer> trainer_;  // null if the network does the work
  std::vector<std::string> outputs_;
  std::optional<Network::Seconds> seconds_;
};

}  // namespace darkfield
