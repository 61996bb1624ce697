#include "device/cpu/blas_tasks.hpp"

#include <cblas.h>

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <mutex>

#include "base/text.hpp"
#include "base/threads.hpp"

namespace darkfield {
namespace {

// OpenBLAS has two buffers for each of the threads that it was built for. Its own threads may hold
// half, and with more callers than the rest it can crash. Its serial build names no number, and may
// have no locks.
std::size_t most_blas_callers() {
  constexpr std::string_view kKey = "MAX_THREADS=";
  for (const std::string_view word : split(openblas_get_config(), ' ')) {
    if (word.starts_with(kKey)) return parse_integer(word.substr(kKey.size())).value_or(1);
  }
  return 1;
}

// A scoped counting semaphore: reserves from one to `wanted` of OpenBLAS's caller slots.
class BlasPermit {
 public:
  explicit BlasPermit(std::size_t wanted) {
    std::unique_lock lock(shared_.mutex);
    shared_.returned.wait(lock, [&] { return shared_.callers < shared_.most; });
    if (shared_.callers == 0 && shared_.is_pthread_build) {
      shared_.programs_threads = openblas_get_num_threads();
      openblas_set_num_threads(1);
    }
    threads_ = std::min(wanted, shared_.most - shared_.callers);
    shared_.callers += threads_;
  }
  BlasPermit(const BlasPermit&) = delete;
  BlasPermit& operator=(const BlasPermit&) = delete;
  ~BlasPermit() {
    const std::lock_guard lock(shared_.mutex);
    shared_.callers -= threads_;
    // Keep a thread count that the host program has set meanwhile.
    if (shared_.callers == 0 && shared_.is_pthread_build && openblas_get_num_threads() == 1)
      openblas_set_num_threads(shared_.programs_threads);
    shared_.returned.notify_all();
  }

  std::size_t threads() const { return threads_; }

 private:
  struct Shared {
    std::size_t most = most_blas_callers();
    // The host program may have loaded the pthread build first. Its thread count is process-wide,
    // whereas the OpenMP build follows the calling thread's.
    bool is_pthread_build = openblas_get_parallel() == OPENBLAS_THREAD;
    int programs_threads = 1;
    std::size_t callers = 0;
    std::mutex mutex;
    std::condition_variable returned;
  };
  // Never destroyed, since other threads may be at work when the process exits.
  static Shared& shared() {
    static auto* const state = new Shared;
    return *state;
  }

  Shared& shared_ = shared();
  std::size_t threads_ = 0;
};

}  // namespace

void for_each_blas_task(std::size_t count, std::size_t threads,
                        const std::function<void(std::size_t)>& body) {
  if (count == 0) return;
  const BlasPermit permit(std::min(count, threads));
  std::atomic<std::size_t> next = 0;
  parallel_for(permit.threads(), [&](std::size_t /*thread*/) {
    set_thread_count(1);  // OpenMP restores the caller's count when the loop ends
    for (std::size_t task = next++; task < count; task = next++) body(task);
  });
}

}  // namespace darkfield
