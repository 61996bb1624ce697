// Drivers that compile with LLVM, such as PoCL and Intel's, install its handlers for SIGTERM,
// SIGHUP, SIGUSR1 and a dozen more when they start or first build.
#pragma once

#include <array>
#include <csignal>

namespace darkfield::opencl {

// When it ends, puts back each signal handler that a driver has replaced during its life.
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
