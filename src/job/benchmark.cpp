#include "job/benchmark.hpp"

#include <algorithm>

namespace darkfield {

double median_seconds(const std::function<void()>& work) {
  constexpr double kBudget = 1, kLong = 10;
  constexpr std::size_t kFewest = 3, kMost = 25;
  const auto once = [&] {
    const Stopwatch watch;
    work();
    return watch.seconds();
  };
  const bool long_run = once() > kLong;
  std::vector<double> times;
  const Stopwatch total;
  do {
    times.push_back(once());
  } while (!long_run && times.size() < kMost &&
           (times.size() < kFewest || total.seconds() < kBudget));
  std::ranges::sort(times);
  return times[times.size() / 2];
}

}  // namespace darkfield
