// The training loop: iterations, validation, checkpoints and outputs.
#pragma once

#include "job/output_claims.hpp"
#include "train/optimizer.hpp"
#include "train/training_log.hpp"

namespace darkfield {

// The run that minimises `objective`. Making it opens no device.
std::unique_ptr<Run> make_trainer(Job& job, std::unique_ptr<Objective> objective,
                                  const RunSetup& setup);

class Trainer final : public Run {
 public:
  Trainer(Job& job, std::unique_ptr<Objective> objective, const RunSetup& setup);

  std::vector<PlanRow> footprint() const override;
  void describe(Report& report) const override { report.json["data"] = objective_->data_summary(); }
  // Runs on the first device. If it is cancelled it writes a checkpoint first.
  Seconds run() override;
  void report(Report& report) const override;
  std::vector<std::string> results() const override;

 private:
  // The backend's arrays.
  struct State {
    explicit State(Backend& backend) : parameters(backend), first(backend), second(backend) {}
    Parameters parameters;
    Array<float> first, second;
  };

  // What becomes of a file that already has an output's name.
  enum class Earlier { replaced, set_aside };
  void claim_outputs(const JobRequest& request);
  void add_output(const Output& output, Earlier earlier);
  void choose_start(Job& job);
  void resume(Checkpoint checkpoint);

  // Returns whether this rank has any work.
  bool share();
  void check_cancelled() const;
  void start();
  void loop();
  // With `then_save`, saves the last fetched state once its loss and gradient have proved finite.
  void step(bool then_save);
  void validate();
  void fetch();
  void save();
  void keep_earlier_checkpoint();
  void keep_earlier_weights(const OutputFile& next);
  void write_outputs(bool logs_only);
  [[noreturn]] void stop(const std::string& reason) const;

  const JobRequest& request_;
  const RuntimeSettings& settings_;
  OutputClaims claims_;
  Results formats_;
  bool opened_log_ = false;  // whether the output that was last opened is the log
  Profile& profile_;
  Observer& observer_;
  bool writes_;  // only the first rank does
  Ranks* sharers_ = nullptr;
  Options net_;
  std::string title_;
  Path result_;
  Schedule schedule_;
  Optimizer optimizer_;
  std::unique_ptr<Backend> backend_;  // must outlive the members that own arrays on it
  std::optional<State> state_;
  std::unique_ptr<Objective> objective_;
  std::vector<Segment> segments_;
  TrainingLog log_;
  Checkpoint now_;
  std::optional<std::size_t> saved_at_;
  std::size_t first_iteration_ = 0;
  double step_seconds_ = 0;
  double saving_seconds_ = 0;
  std::vector<double> scores_;
  struct Claimed {
    Path path;
    Writer writer;
    bool is_log;
    Earlier earlier;
  };
  std::vector<Claimed> outputs_;
};

}  // namespace darkfield
