// From what a user asks of `train` to a trainer that is ready to run.
#pragma once

#include "train/trainer.hpp"

namespace darkfield {

class TrainingRequest {
 public:
  // `job` is a cfg file or a bundled job.
  TrainingRequest(std::string job, std::vector<std::string> outputs, bool resume)
      : job_(std::move(job)), outputs_(std::move(outputs)), resume_(resume) {}

  const std::vector<std::string>& outputs() const { return outputs_; }

  // For load_job, while this object lasts.
  JobRequest job_request();
  // Null for a fit by least squares, which the network solves by running.
  std::unique_ptr<Trainer> make_trainer(Job& job, Network& network, Profile& profile,
                                        Observer& observer);

 private:
  Path result(bool is_fit) const;
  // Reads it on first use. Nothing if there is none to resume.
  std::optional<Checkpoint>& checkpoint(bool is_fit);

  std::string job_;
  std::vector<std::string> outputs_;
  bool resume_;
  std::optional<Checkpoint> checkpoint_;
};

}  // namespace darkfield
