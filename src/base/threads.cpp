#include "base/threads.hpp"

#include <omp.h>

#include <atomic>
#include <exception>

namespace darkfield {

int thread_count() {
  return omp_get_max_threads();
}

void set_thread_count(int count) {
  omp_set_num_threads(count);
}

namespace {

// Keeps the first exception of a loop's steps, and skips those after it.
class GuardedSteps {
 public:
  explicit GuardedSteps(const std::function<void(std::size_t)>& body) : body_(body) {}

  void take(std::size_t i) {
    if (failed_) return;
    try {
      body_(i);
    } catch (...) {
      if (!failed_.exchange(true)) failure_ = std::current_exception();
    }
  }
  void rethrow() const {
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  const std::function<void(std::size_t)>& body_;
  std::exception_ptr failure_;
  std::atomic<bool> failed_ = false;
};

}  // namespace

void parallel_for(std::size_t count, const std::function<void(std::size_t)>& body) {
  GuardedSteps steps(body);
#pragma omp parallel for schedule(dynamic) if (count > 1)
  for (std::size_t i = 0; i < count; ++i) steps.take(i);
  steps.rethrow();
}

void parallel_for_evenly(std::size_t count, const std::function<void(std::size_t)>& body) {
  GuardedSteps steps(body);
#pragma omp parallel for schedule(static) if (count > 1)
  for (std::size_t i = 0; i < count; ++i) steps.take(i);
  steps.rethrow();
}

}  // namespace darkfield
