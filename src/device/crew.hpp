// One worker thread per device. The caller alone reports progress and polls for cancellation.
#pragma once

#include <atomic>
#include <functional>

#include "base/profile.hpp"

namespace darkfield {

class Crew {
 public:
  // Calls `work` for 0 <= i < count, each on a thread of its own, and meanwhile `watch` now and
  // then on this one. The first exception from either is rethrown once all have ended.
  void run(std::size_t count, const std::function<void(std::size_t)>& work,
           const std::function<void()>& watch);
  // Whether there has been an exception, so that the rest should end soon.
  bool stopping() const { return stopping_; }

 private:
  std::atomic<bool> stopping_ = false;
};

// Moves the rows of `from`, one of `concurrent` profiles of the same interval, into `to`. Setup
// time is averaged over the profiles, since callers subtract it from wall time.
void move_profile(Profile& from, Profile& to, std::size_t concurrent);

}  // namespace darkfield
