// Many short stages in one parallel region. A stage waits for the tasks of the one before, where a
// barrier would wait for every thread, and so for each thread's turn on a busy machine.
#pragma once

#include <atomic>
#include <cstddef>
#include <thread>

namespace darkfield::cpu {

// Shared by the threads. Both count tasks from the start of the first stage.
struct StageCounters {
  alignas(64) std::atomic<std::size_t> taken = 0;
  alignas(64) std::atomic<std::size_t> done = 0;
};

// One for each thread, and all make the same calls.
class StageRunner {
 public:
  explicit StageRunner(StageCounters& counters) : counters_(counters) {}

  // Returns once some thread has called `body` for each 0 <= i < count. It must not throw.
  template <class Body>
  void share(std::size_t count, const Body& body) {
    constexpr std::size_t kSpins = 50'000;  // about as long as a task
    const std::size_t first = end_;
    end_ += count;
    for (std::size_t task = counters_.taken; task < end_; task = counters_.taken) {
      if (!counters_.taken.compare_exchange_weak(task, task + 1)) continue;
      body(task - first);
      ++counters_.done;
    }
    for (std::size_t spins = 0; counters_.done < end_; ++spins) {
      if (spins > kSpins) std::this_thread::yield();
    }
  }

 private:
  StageCounters& counters_;
  std::size_t end_ = 0;
};

}  // namespace darkfield::cpu
