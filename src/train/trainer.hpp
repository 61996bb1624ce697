// The training loop: iterations, validation, checkpoints and outputs.
#pragma once

#include "io/models/checkpoint.hpp"
#include "job/network.hpp"
#include "train/optimizer.hpp"
#include "train/training_log.hpp"

namespace darkfield {

// NAME.checkpoint for the output NAME.weights.
Path checkpoint_path(const Path& result);

class Trainer {
 public:
  // `result` is the output that the checkpoint and the resolved cfg lie beside; if it is empty
  // there are neither. It opens no device.
  Trainer(const Job& job, Network& network, std::unique_ptr<Objective> objective, Path result,
          Profile& profile, Observer& observer);

  // What becomes of a file that already has an output's name.
  enum class Earlier { replaced, set_aside };
  // Also checks that it can be written.
  void add_output(const Output& output, Earlier earlier);
  void resume(Checkpoint checkpoint);
  double cpu_seconds() const;
  std::string data_summary() const { return objective_->data_summary(); }

  // Runs on the first of the settings' devices, or else on the one that `gpu_index` names. If it is
  // cancelled it writes a checkpoint first.
  Network::Seconds run(const RuntimeSettings& settings);
  void report(Report& report) const;
  std::vector<std::string> written() const;

  using AfterStep = std::function<void(std::size_t iteration, double loss, double rate)>;
  AfterStep after_step;

 private:
  // The backend's arrays.
  struct State {
    explicit State(Backend& backend) : parameters(backend), first(backend), second(backend) {}
    Parameters parameters;
    Array<float> first, second;
  };

  // Returns whether this rank has any work.
  bool share(const RuntimeSettings& settings);
  void check_cancelled() const;
  void start();
  void loop();
  // With `then_save`, the state that was last fetched is saved once this step has shown it sound.
  void step(bool then_save);
  void validate();
  void fetch();
  void save();
  void keep_earlier_checkpoint();
  void keep_earlier_weights(const OutputFile& next);
  void write_outputs(bool logs_only);
  [[noreturn]] void stop(const std::string& reason) const;

  OutputClaims& claims_;
  Profile& profile_;
  Observer& observer_;
  bool writes_;  // only the first rank does
  Ranks* sharers_ = nullptr;
  Options net_;
  std::string title_;
  Path result_;
  Schedule schedule_;
  Optimizer optimizer_;
  std::unique_ptr<Backend> backend_;  // before all that has arrays there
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
    ValuesWriter writer;
    bool is_log;
    Earlier earlier;
  };
  std::vector<Claimed> outputs_;
};

}  // namespace darkfield
