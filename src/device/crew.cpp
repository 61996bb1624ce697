#include "device/crew.hpp"

#include <future>
#include <vector>

#include "base/threads.hpp"

namespace darkfield {

void Crew::run(std::size_t count, const std::function<void(std::size_t)>& work,
               const std::function<void()>& watch) {
  constexpr std::chrono::milliseconds kPause{20};
  std::exception_ptr failure;
  const auto guarded = [&](const auto& step) {
    try {
      step();
    } catch (...) {
      if (!stopping_.exchange(true)) failure = std::current_exception();
    }
  };
  const int pool = thread_count();
  std::vector<std::future<void>> threads;
  guarded([&] {
    for (std::size_t i = 0; i < count; ++i) {
      threads.push_back(std::async(std::launch::async, [&, i] {
        set_thread_count(pool);
        guarded([&] { work(i); });
      }));
    }
  });
  for (const std::future<void>& thread : threads) {
    while (thread.wait_for(kPause) != std::future_status::ready) {
      if (!stopping_) guarded(watch);
    }
  }
  if (failure) std::rethrow_exception(failure);
}

void move_profile(Profile& from, Profile& to, std::size_t concurrent) {
  for (const Profile::Row& row : from.rows()) {
    const std::size_t sharers = row.kind == Profile::Kind::setup ? concurrent : 1;
    to.add(row.kind, row.name, row.seconds / static_cast<double>(sharers), row.bytes);
    for (std::size_t call = 1; call < row.calls; ++call) to.add(row.kind, row.name, 0);
  }
  from = Profile(from.detailed());
}

}  // namespace darkfield
