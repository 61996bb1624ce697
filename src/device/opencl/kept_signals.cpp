#include "device/opencl/kept_signals.hpp"

#include <dlfcn.h>
#include <link.h>

#include <set>

namespace darkfield::opencl {
namespace {

using LoadAddresses = std::set<ElfW(Addr)>;

// The shared objects that were loaded at the first call, which precedes the loading of any driver.
const LoadAddresses& loaded_before_drivers() {
  static const LoadAddresses* const addresses = [] {
    auto* found = new LoadAddresses;
    dl_iterate_phdr(
        [](dl_phdr_info* object, std::size_t /*size*/, void* into) {
          static_cast<LoadAddresses*>(into)->insert(object->dlpi_addr);
          return 0;
        },
        found);
    return found;
  }();
  return *addresses;
}

// Another of the program's threads may install a handler meanwhile, and that one must stay.
bool is_driver_handler(const struct sigaction& action) {
  Dl_info symbol;
  void* object = nullptr;
  return dladdr1(reinterpret_cast<void*>(action.sa_handler), &symbol, &object, RTLD_DL_LINKMAP) !=
             0 &&
         !loaded_before_drivers().contains(static_cast<link_map*>(object)->l_addr);
}

}  // namespace

KeptSignals::KeptSignals() {
  loaded_before_drivers();
  for (int number = 1; number < std::ssize(before_); ++number)
    sigaction(number, nullptr, &before_[number]);
}

KeptSignals::~KeptSignals() {
  for (int number = 1; number < std::ssize(before_); ++number) {
    if (number == SIGFPE) continue;  // PoCL needs its own, for kernels that divide by zero
    struct sigaction now {};
    sigaction(number, nullptr, &now);
    if (now.sa_handler != before_[number].sa_handler && is_driver_handler(now))
      sigaction(number, &before_[number], nullptr);
  }
}

}  // namespace darkfield::opencl
