// The one thread pool, OpenMP's.
#pragma once

#include <cstddef>
#include <functional>

namespace darkfield {

// A loop of fewer cheap steps than this is faster on one thread.
inline constexpr std::size_t kWorthThreads = 30'000;

int thread_count();
void set_thread_count(int count);

// Calls `body` for 0 <= i < count on the pool, in no fixed order. The first exception stops the
// loop and is rethrown here, which a bare OpenMP loop cannot do.
void parallel_for(std::size_t count, const std::function<void(std::size_t)>& body);
// The same for steps of equal cost. Each thread takes one run of them, so that successive loops
// over an array find their parts in their own caches.
void parallel_for_evenly(std::size_t count, const std::function<void(std::size_t)>& body);

}  // namespace darkfield
