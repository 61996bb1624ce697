// Schedules tasks on one or more devices, and falls back to the CPU once all of them have failed.
#pragma once

#include <deque>
#include <memory>
#include <string>
#include <vector>

#include "base/profile.hpp"
#include "device/task.hpp"
#include "device/tuning_data.hpp"

namespace darkfield {

struct RuntimeSettings {
  TuningData tuning;
  Path dump_folder;                 // if set, receives the binary of each OpenCL program
  std::vector<int> devices = {-1};  // rows of `darkfield devices`, or -1 alone for the native CPU
  Ranks* ranks = nullptr;           // if several processes run the job
};

// Call once per job: warns of settings that have no effect on its chosen devices.
// Throws an Error for a row that is missing, or cannot run the kernels.
void review_devices(const std::vector<int>& indices, const RuntimeSettings& settings,
                    Observer& observer);

// Throws that same Error, and DeviceError if the device will not open.
std::unique_ptr<Backend> open_backend(int index, const RuntimeSettings& settings, Profile& profile);

// For planning, without opening a backend: the CPU's description, and its time for a given cost.
BackendInfo describe_cpu(const RuntimeSettings& settings);
double cpu_seconds(double cost);

class Runtime final : public Scheduler {
 public:
  Runtime(int index, const RuntimeSettings& settings, Profile& profile, Observer& observer)
      : Runtime(std::vector{index}, settings, profile, observer) {}

  // `others_go_on` is for a runtime that shares a job's frames with others. It is called when the
  // last device here fails, and says whether they will take the later frames.
  Runtime(const std::vector<int>& indices, const RuntimeSettings& settings, Profile& profile,
          Observer& observer, std::function<bool()> others_go_on = {});

  void run(Task& task) override;
  Backend* standby() override { return working_.empty() ? nullptr : cpu_.get(); }
  // The error does not identify its device, so this abandons all of them.
  void fall_back(const DeviceError& error) override;
  const Backend* sole_device() const override {
    return working_.size() == 1 && sharers_ == nullptr ? working_[0]->backend.get() : nullptr;
  }
  double largest(double value) override {
    return sharers_ != nullptr ? sharers_->largest(value) : value;
  }

  // While this is on, tasks that can be shared are split among the settings' ranks, each of which
  // must run the same ones.
  void share_among_ranks(bool on) { sharers_ = on ? ranks_ : nullptr; }

  // Until the next call, a task's progress is reported as running from `start` to `end`.
  void set_progress_span(double start, double end);

  // Names every backend that has been used.
  const std::string& device_name() const { return device_name_; }
  bool fell_back() const { return fell_back_; }

 private:
  struct Device {
    std::string name;
    Profile profile;  // used if there are several devices, since Profile is not thread-safe
    std::unique_ptr<Backend> backend = {};  // kept after a failure, as tasks own buffers on it
  };
  class Queue;

  void run_on_one(Task& task, Queue& queue);
  void run_on_all(Task& task, Queue& queue);
  void report(const Task& task, double done);
  void give_up(Device& device, const DeviceError& error);
  void turn_to_cpu(const std::string& name, const DeviceError& error);

  Profile& profile_;
  Observer& observer_;
  Ranks* ranks_;
  Ranks* sharers_ = nullptr;
  std::function<bool()> others_go_on_;
  std::deque<Device> devices_;
  std::vector<Device*> working_;
  std::unique_ptr<Backend> cpu_;
  std::string device_name_;
  bool fell_back_ = false;
  double progress_start_ = 0;
  double progress_end_ = 1;
};

}  // namespace darkfield
