// A thread for each device, under a calling thread that alone reports progress and asks whether to
// stop.
#pragma once

#include <atomic>
#include <functional>

#include "base/profile.hpp"

namespace darkfield {

class Crew {
 public:
  // Calls `work` for 0 <= i < count, each on a thread of its own, and meanwhile `watch` now and
  // then on this one. The first exception from either is thrown again once all have ended.
  void run(std::size_t count, const std::function<void(std::size_t)>& work,
           const std::function<void()>& watch);
  // Whether there has been an exception, so that the rest should end soon.
  bool stopping() const { return stopping_; }

 private:
  std::atomic<bool> stopping_ = false;
};

// Empties `from`, which is one of `side_by_side` profiles of the same span of time. Setup counts by
// its mean, since callers take it from the time on the clock.
void move_profile(Profile& from, Profile& to, std::size_t side_by_side);

}  // namespace darkfield
