#include "base/temporaries.hpp"

#include <unistd.h>

#include <atomic>
#include <csignal>
#include <set>

namespace darkfield {
namespace {

using Names = std::set<std::string>;

// Never destroyed, since a signal may come during exit.
Names& temporaries = *new Names;
std::atomic_flag temporaries_in_use;

void take_temporaries() {
  while (temporaries_in_use.test_and_set()) sched_yield();
}

// A handler waits for `change`, so that must not be the thread that it interrupts, nor need the
// allocator, whose lock the interrupted thread may hold.
template <class Change>
void change_temporaries(const Change& change) {
  sigset_t all, before;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, &before);
  take_temporaries();
  change();
  temporaries_in_use.clear();
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

}  // namespace

void remember_temporary(const std::string& path) {
  Names one{path};
  change_temporaries([&] { temporaries.merge(one); });
}

void forget_temporary(const std::string& path) {
  Names::node_type freed_afterwards;
  change_temporaries([&] { freed_afterwards = temporaries.extract(path); });
}

void remove_temporaries() {
  take_temporaries();
  for (const std::string& path : temporaries) unlink(path.c_str());
}

}  // namespace darkfield
