// A job made ready to run: its layers planned and joined, and its outputs claimed.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "device/gpu_index.hpp"
#include "device/runtime.hpp"
#include "job/job.hpp"
#include "job/output_claims.hpp"
#include "nn/model.hpp"

namespace darkfield {

class ChargeFit;

class Network {
 public:
  struct PlannedLayer {
    std::string label;      // such as "2 coulomb"
    std::string_view type;  // empty for the layer that runs a model or a fit, which comes last
    std::string_view writes;
    std::string name;
    std::vector<std::size_t> inputs;
    std::unique_ptr<Layer> layer;
  };

  // Where the time of `run` went. Reading is the wait for frames that were not ready.
  struct Seconds {
    double read = 0;
    double setup = 0;
    double compute = 0;
    double write = 0;
  };

  // Reads the inputs and fixes every shape. It opens no device.
  Network(const Job& job, RuntimeSettings settings, bool verify, Profile& profile,
          Observer& observer);

  // Gives the output to the last layer that writes its kind, and checks that it can be written.
  void add_output(const Output& output);

  // Training claims its outputs here too.
  OutputClaims& claims() { return claims_; }

  const std::vector<PlannedLayer>& layers() const { return layers_; }
  const RuntimeSettings& settings() const { return settings_; }
  std::size_t frames() const { return frames_; }
  // Null unless the job is a model; the output is that of its last section.
  const Model* model() const { return model_.get(); }
  // Null unless the job is a fit.
  ChargeFit* fit() const { return fit_; }
  // Null for a layer that gives something else.
  const Tensor* tensor(std::size_t layer) const;
  const Tensor& model_output() const { return *model_output_; }
  // Each layer's, on the native CPU, and how long that would take over all frames.
  std::vector<Footprint> footprints() const;
  double cpu_seconds() const;

  // Takes the place of the settings' devices.
  void set_devices(std::vector<int> devices) { settings_.devices = std::move(devices); }
  // Runs on the settings' devices, or else on the one that `gpu_index` names. If it throws, no
  // output for the whole run has changed.
  Seconds run();

  void describe(Report& report) const;
  // After `run`, on the first rank.
  void report(Report& report) const;

 private:
  struct ClaimedOutput {
    Output output;
    Writer writer;
  };

  void add_layer(const JobLayer& layer, const Options& options,
                 const std::vector<std::size_t>& inputs, bool verify);
  void check_memory(std::size_t copies) const;
  bool runs_here(const PlannedLayer& planned) const;
  bool shares_frames() const;
  void warn_of_unshared_work() const;
  double timed(Seconds& seconds, double& total, const std::function<void()>& step);
  void forward(std::size_t frame, Seconds& seconds);
  void run_frames(Seconds& seconds);
  void share_frames_among_devices();
  void write(bool each_frame, std::size_t frame);

  RuntimeSettings settings_;
  Profile& profile_;
  Observer& observer_;
  bool verify_;
  std::optional<Job> job_;  // of a trajectory, to make a copy of the network for each device
  std::vector<int> devices_;
  std::string device_name_;  // if the runtime's does not tell
  bool fell_back_ = false;
  std::unique_ptr<Runtime> runtime_;  // before the layers, whose buffers must go first
  std::unique_ptr<Model> model_;
  std::shared_ptr<FitJob> fit_job_;
  ChargeFit* fit_ = nullptr;
  const Tensor* model_output_ = nullptr;
  std::vector<PlannedLayer> layers_;
  OutputClaims claims_;
  std::vector<ClaimedOutput> outputs_;
  std::size_t frames_ = 1;
};

}  // namespace darkfield
