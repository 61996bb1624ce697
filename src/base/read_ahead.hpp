// Short-lived threads that read the next input while the caller works on this one.
#pragma once

#include <algorithm>
#include <functional>
#include <future>
#include <utility>
#include <vector>

namespace darkfield {

// The destructor joins the threads, so declare this after everything that they use.
class ReadAhead {
 public:
  // Calls `read` for 0 <= i < count, on at most `threads` threads. Whatever was started before
  // must have been waited for or dropped.
  void start(std::size_t count, std::size_t threads, const std::function<void(std::size_t)>& read) {
    const std::size_t step = std::min(count, threads);
    for (std::size_t first = 0; first < step; ++first) {
      reading_.push_back(std::async(std::launch::async, [=] {
        for (std::size_t i = first; i < count; i += step) read(i);
      }));
    }
  }
  void start(const std::function<void()>& read) {
    start(1, 1, [read](std::size_t /*only*/) { read(); });
  }

  bool is_started() const { return !reading_.empty(); }
  // Both join every thread. `wait` rethrows an exception of theirs, and `drop` discards it.
  void wait() {
    for (std::future<void>& thread : std::exchange(reading_, {})) thread.get();
  }
  void drop() { reading_.clear(); }

 private:
  std::vector<std::future<void>> reading_;
};

}  // namespace darkfield
