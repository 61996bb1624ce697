#include "device/runtime.hpp"

#include <cmath>
#include <mutex>
#include <utility>

#include "base/text.hpp"
#include "device/cpu/backend.hpp"
#include "device/crew.hpp"

namespace darkfield {
namespace {

const opencl::DeviceDescription& device_at(int index) {
  const opencl::Inventory& inventory = opencl::inventory();
  if (static_cast<std::size_t>(index) < inventory.devices.size()) {
    const opencl::DeviceDescription& device = inventory.devices[index];
    if (device.unusable.empty()) return device;
    fail(
        "device {} ({}) cannot be used: {}; 'darkfield devices' lists any others, and -nogpu uses "
        "the CPU",
        index, device.name, device.unusable);
  }
  std::vector<std::string> rows;
  for (const auto& device : inventory.devices) {
    rows.push_back(fmt::format("{} is {}", rows.size(), device.name));
  }
  rows.insert(rows.end(), inventory.notes.begin(), inventory.notes.end());
  fail("there is no device {}: {}; -nogpu uses the CPU", index, join(rows, "; "));
}

}  // namespace

void review_devices(const std::vector<int>& indices, const RuntimeSettings& settings,
                    Observer& observer) {
  for (const int index : indices) {
    const opencl::DeviceDescription* device = index < 0 ? nullptr : &device_at(index);
    settings.tuning.warn_of_unused(device, observer);
    if (device == nullptr && !settings.dump_folder.empty())
      observer.warn("--dump-kernels saves nothing, since this runs on the native CPU");
    if (device != nullptr && !opencl::inventory().failure.empty()) {
      observer.warn(fmt::format("rows may have moved, and device {} is {}, since {}", index,
                                device->name, opencl::inventory().failure));
    }
  }
}

std::unique_ptr<Backend> open_backend(int index, const RuntimeSettings& settings,
                                      Profile& profile) {
  const Timed timed(profile, Profile::Kind::setup, "open the device");
  if (index < 0) return cpu::make_backend(settings.tuning.tuning(nullptr));
  return opencl::make_backend(
      index, {settings.tuning.tuning(&device_at(index)), settings.dump_folder, profile});
}

BackendInfo describe_cpu(const RuntimeSettings& settings) {
  return cpu::describe(settings.tuning.tuning(nullptr));
}

double cpu_seconds(double cost) {
  return cost / cpu::evaluations_per_second();
}

// A thread-safe work queue of a task's unclaimed units.
class Runtime::Queue {
 public:
  Queue(Range all, std::size_t grain) : all_(all), grain_(grain), left_(all.count) {
    if (all.count > 0) ranges_.push_back(all);
  }

  bool empty() const { return left_ == 0; }
  Range all() const { return all_; }
  // The fraction that is done, counting `more` units.
  double done(double more = 0) const {
    return (static_cast<double>(done_) + more) / static_cast<double>(all_.count);
  }

  // Guided self-scheduling: with several takers the pieces shrink towards the end, so that unequal
  // devices finish together. Returns an empty range if no work is left.
  Range take(Worker& worker, std::size_t takers) {
    const std::lock_guard lock(mutex_);
    if (ranges_.empty()) return {};
    Range& front = ranges_.front();
    Range piece = front;
    if (takers > 1) {
      const std::size_t fair = std::max(left_ / (2 * takers), all_.count / (16 * takers));
      piece.count = std::min(piece.count, std::max<std::size_t>(fair / grain_, 1) * grain_);
    }
    piece.count = worker.piece(piece);
    front = {front.first + piece.count, front.count - piece.count};
    if (front.count == 0) ranges_.pop_front();
    left_ -= piece.count;
    return piece;
  }

  void finish(Range piece) { done_ += piece.count; }

  void give_back(Range piece) {
    const std::lock_guard lock(mutex_);
    if (piece.count == 0) return;
    left_ += piece.count;
    if (!ranges_.empty() && ranges_.front().first == piece.first + piece.count) {
      piece.count += ranges_.front().count;
      ranges_.pop_front();
    }
    ranges_.push_front(piece);
  }

 private:
  Range all_;
  std::size_t grain_;
  std::mutex mutex_;
  std::deque<Range> ranges_;
  std::atomic<std::size_t> left_, done_ = 0;
};

Runtime::Runtime(const std::vector<int>& indices, const RuntimeSettings& settings, Profile& profile,
                 Observer& observer, std::function<bool()> others_go_on)
    : profile_(profile),
      observer_(observer),
      ranks_(settings.ranks),
      others_go_on_(std::move(others_go_on)) {
  if (indices.at(0) < 0) {
    cpu_ = open_backend(-1, settings, profile);
    device_name_ = cpu_->info().name;
    return;
  }
  cpu_ = cpu::make_backend(settings.tuning.tuning(nullptr));
  const bool is_alone = indices.size() == 1 && !others_go_on_;
  std::vector<std::string> names;
  {
    const Timed timed(profile, Profile::Kind::setup, "find the device");
    for (const int index : indices) {
      names.push_back(device_at(index).name);
      const std::string name =
          is_alone ? names.back() : fmt::format("device {} ({})", index, names.back());
      working_.push_back(&devices_.emplace_back(Device{name, Profile(profile.detailed())}));
    }
  }
  device_name_ = join(names, " + ");
  for (std::size_t i = 0; i < indices.size(); ++i) {
    Device& device = devices_[i];
    try {
      device.backend =
          open_backend(indices[i], settings, indices.size() > 1 ? device.profile : profile);
    } catch (const DeviceError& error) {
      give_up(device, error);
    }
    move_profile(device.profile, profile, 1);
  }
}

void Runtime::give_up(Device& device, const DeviceError& error) {
  if (working_.size() == 1) return turn_to_cpu(device.name, error);
  observer_.warn(fmt::format("{} failed, so its work goes to the other devices: {}", device.name,
                             error.what()));
  std::erase(working_, &device);
  fell_back_ = true;
}

void Runtime::fall_back(const DeviceError& error) {
  turn_to_cpu(working_.size() == 1 ? working_[0]->name : "one of the devices", error);
}

void Runtime::turn_to_cpu(const std::string& name, const DeviceError& error) {
  const bool is_last = !others_go_on_ || !others_go_on_();
  observer_.warn(fmt::format("{} failed, so {}: {}", name,
                             is_last ? "the rest of the work goes to the CPU"
                                     : "its work goes to the other devices, after any frame that "
                                       "the CPU must finish",
                             error.what()));
  working_.clear();
  if (is_last) device_name_ += ", then " + cpu_->info().name;
  fell_back_ = true;
}

void Runtime::set_progress_span(double start, double end) {
  progress_start_ = start;
  progress_end_ = end;
}

void Runtime::report(const Task& task, double done) {
  observer_.check_cancelled();
  if (ranks_ != nullptr) ranks_->poll();
  observer_.progress(task.activity(), std::lerp(progress_start_, progress_end_, done));
}

// Runs until the queue is empty or the device has failed.
void Runtime::run_on_one(Task& task, Queue& queue) {
  Range piece;
  const Tick tick = [&](double share) {
    report(task, queue.done(share * static_cast<double>(piece.count)));
  };
  try {
    while (!queue.empty()) {
      tick(0);
      Worker& worker = task.worker(working_.empty() ? *cpu_ : *working_[0]->backend);
      piece = queue.take(worker, 1);
      worker.run(piece, tick);
      queue.finish(std::exchange(piece, {}));
    }
  } catch (const DeviceError& error) {
    if (working_.empty()) throw;
    queue.give_back(piece);
    give_up(*working_[0], error);
  }
}

// A piece that fails after the other devices have stopped stays in the queue.
void Runtime::run_on_all(Task& task, Queue& queue) {
  const std::vector<Device*> devices = working_;
  std::vector<Worker*> workers;
  for (Device* device : devices) {
    report(task, queue.done());
    try {
      workers.push_back(&task.worker(*device->backend));
    } catch (const DeviceError& error) {
      return give_up(*device, error);
    }
  }
  Crew crew;
  std::mutex giving_up;
  const Tick tick = [&](double /*share*/) {
    if (crew.stopping()) throw Cancelled();
  };
  const auto work = [&](std::size_t i) {
    Range piece;
    try {
      workers[i]->piece(queue.all());  // any lazy setup runs here, outside the queue's lock
      while ((piece = queue.take(*workers[i], devices.size())).count > 0) {
        tick(0);
        workers[i]->run(piece, tick);
        queue.finish(std::exchange(piece, {}));
      }
    } catch (const DeviceError& error) {
      queue.give_back(piece);
      const std::lock_guard lock(giving_up);
      give_up(*devices[i], error);
    }
  };
  crew.run(devices.size(), work, [&] { report(task, queue.done()); });
}

void Runtime::run(Task& task) {
  const std::size_t units = task.units(), grain = task.grain();
  Ranks* const ranks = task.can_be_shared() ? sharers_ : nullptr;
  Queue queue(ranks != nullptr ? ranks->share(ranks->rank(), units, grain) : Range{0, units},
              grain);
  while (!queue.empty()) {
    if (working_.size() > 1 && task.can_be_shared() && queue.all().count > grain) {
      run_on_all(task, queue);
    } else {
      run_on_one(task, queue);
    }
  }
  for (Device& device : devices_) move_profile(device.profile, profile_, devices_.size());
  for (int owner = 0; ranks != nullptr && owner < ranks->count(); ++owner)
    task.exchange(*ranks, owner, ranks->share(owner, units, grain));
  report(task, 1);
}

}  // namespace darkfield
