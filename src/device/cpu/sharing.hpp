// OpenMP loops for operators that may last only microseconds. Unlike parallel_for they do not
// allocate, and their bodies must not throw.
#pragma once

#include <omp.h>

#include <algorithm>
#include <atomic>

#include "base/threads.hpp"

namespace darkfield::cpu {

// How many pieces to cut `steps` vector operations into. A short loop gets at most one per thread,
// so a thread finds its output from the previous operator still in cache; a long one gets several,
// for load balance.
inline std::size_t pieces_for(std::size_t steps) {
  constexpr std::size_t kLeast = 8'000, kLong = 500'000, kMostEach = 4;
  const std::size_t threads = thread_count();
  if (threads == 1 || steps < 4 * kLeast) return 1;
  if (steps < threads * kLeast) return steps / kLeast;
  return threads * std::clamp<std::size_t>(steps / threads / kLong, 1, kMostEach);
}

// Calls body(task, worker) for each task < count. `worker` is below `workers`, and concurrent calls
// never share one.
template <class Body>
void for_each_task(std::size_t count, std::size_t workers, const Body& body) {
  if (count <= 1 || workers == 1) {
    for (std::size_t task = 0; task < count; ++task) body(task, 0);
    return;
  }
  std::atomic<std::size_t> taken = 0;
  // Always the whole team: OpenMP destroys the threads that a smaller one leaves out.
#pragma omp parallel
  {
    const std::size_t worker = omp_get_thread_num();
    const std::size_t team = std::min<std::size_t>(omp_get_num_threads(), workers);
    for (std::size_t task = worker; worker < team && task < count; task = team + taken++) {
      body(task, worker);
      if (count <= team) break;
    }
  }
}

// The half-open range [first, end).
struct Interval {
  std::size_t first = 0;
  std::size_t end = 0;

  std::size_t size() const { return end - first; }
};

// One of `pieces` nearly equal parts of `count` items.
inline Interval piece_of(std::size_t count, std::size_t piece, std::size_t pieces) {
  return {count * piece / pieces, count * (piece + 1) / pieces};
}

// Calls body(interval) on parts of `count` items that take `steps` vector operations in all.
template <class Body>
void share(std::size_t count, std::size_t steps, const Body& body) {
  const std::size_t pieces = std::min(count, pieces_for(steps));
  for_each_task(pieces, thread_count(),
                [&](std::size_t piece, std::size_t) { body(piece_of(count, piece, pieces)); });
}

}  // namespace darkfield::cpu
