// Work that splits into pieces, each of which can run, or rerun after a failure, on any backend.
#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <string_view>

#include "base/error.hpp"
#include "device/backend.hpp"
#include "device/ranks.hpp"

namespace darkfield {

// Reports the fraction of a piece that is done. It throws if the run is cancelled.
using Tick = std::function<void(double)>;

// A task bound to one backend, with its buffers there.
class Worker {
 public:
  virtual ~Worker() = default;
  // How many units, at least one, this backend should take from the front of `remaining`.
  virtual std::size_t piece(Range remaining) = 0;
  // When it returns, a failing device cannot lose the piece's results: they are in host memory, or
  // can be recomputed from there.
  virtual void run(Range piece, const Tick& tick) = 0;
};

class Task {
 public:
  virtual ~Task() = default;
  virtual std::size_t units() const = 0;
  virtual std::string_view activity() const = 0;

  // Whether the pieces are independent and the workers may run concurrently. Devices prefer to
  // split the task at multiples of `grain`; MPI ranks split it only there.
  virtual bool can_be_shared() const { return false; }
  virtual std::size_t grain() const { return 1; }
  // Gives the other ranks the results of the owner's `share`.
  virtual void exchange(Ranks& /*ranks*/, int /*owner*/, Range /*share*/) {}

  // Workers persist between runs of the task, so their buffers are reused.
  Worker& worker(Backend& backend) {
    std::unique_ptr<Worker>& slot = workers_[&backend];
    if (!slot) slot = bind(backend);
    return *slot;
  }

 private:
  virtual std::unique_ptr<Worker> bind(Backend& backend) = 0;
  std::map<Backend*, std::unique_ptr<Worker>> workers_;
};

// Owns backends and distributes pieces to them. It must outlive the tasks that it has run.
class Scheduler {
 public:
  virtual ~Scheduler() = default;
  virtual void run(Task& task) = 0;

  // The backend that would take over if the one in use failed, or null if there is none.
  virtual Backend* standby() { return nullptr; }
  // Warns, and gives all later work to the standby. A scheduler that never has one throws `error`.
  virtual void fall_back(const DeviceError& error) { throw error; }
  // The OpenCL device that now does all of every task by itself, or null.
  virtual const Backend* sole_device() const { return nullptr; }
  // The largest `value` among the ranks that share tasks, so that they all decide alike.
  virtual double largest(double value) { return value; }
};

// Runs whole tasks on one backend, with no fallback.
class OneBackend final : public Scheduler {
 public:
  explicit OneBackend(Backend& backend) : backend_(backend) {}

  void run(Task& task) override {
    Worker& worker = task.worker(backend_);
    for (Range piece; piece.first < task.units(); piece.first += piece.count) {
      piece.count = worker.piece({piece.first, task.units() - piece.first});
      worker.run(piece, [](double /*share*/) {});
    }
  }

 private:
  Backend& backend_;
};

}  // namespace darkfield
