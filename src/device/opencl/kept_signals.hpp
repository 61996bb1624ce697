// Drivers that compile with LLVM, such as PoCL and Intel's, install its handlers for SIGTERM,
// SIGHUP, SIGUSR1 and a dozen more when they start or first build.
#pragma once

#include <array>
#include <csignal>

namespace darkfield::opencl {

// A scope guard that restores each signal handler that a driver replaced during its lifetime.
class KeptSignals {
 public:
  KeptSignals();
  KeptSignals(const KeptSignals&) = delete;
  KeptSignals& operator=(const KeptSignals&) = delete;
  ~KeptSignals();

 private:
  std::array<struct sigaction, 32> before_{};
};

}  // namespace darkfield::opencl
