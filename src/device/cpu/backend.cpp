#include "device/cpu/backend.hpp"

#include <fstream>

#include "base/error.hpp"
#include "base/readable.hpp"
#include "base/text.hpp"
#include "base/threads.hpp"
#include "device/cpu/blas.hpp"
#include "device/cpu/host_buffer.hpp"

namespace darkfield::cpu {
namespace {

std::string processor_name() {
  std::ifstream file("/proc/cpuinfo");
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with("model name")) return std::string(trim(line.substr(line.find(':') + 1)));
  }
  return "unknown processor";
}

class CpuBackend final : public Backend {
 public:
  explicit CpuBackend(const Tuning& tuning) : info_(describe(tuning)) {}

  std::unique_ptr<Buffer> allocate(std::size_t bytes) override {
    return std::make_unique<HostBuffer>(bytes);
  }
  const BackendInfo& info() const override { return info_; }
  void finish() override {}
  void gemm(const Gemm& product) override { cpu::gemm(product); }

 private:
  BackendInfo info_;
};

}  // namespace

// Memory is given as unlimited so that a plan does not depend on what else the machine is doing;
// a run checks its total against free memory.
BackendInfo describe(const Tuning& tuning) {
  constexpr std::size_t kUnlimited = std::numeric_limits<std::size_t>::max();
  static const std::string processor = processor_name();
  return {-1,
          fmt::format("native CPU ({}, {}, {})", processor, simd_name(),
                      counted(thread_count(), "thread")),
          kUnlimited, kUnlimited, tuning};
}

std::unique_ptr<Backend> make_backend(const Tuning& tuning) {
  return std::make_unique<CpuBackend>(tuning);
}

double evaluations_per_second() {
  constexpr double kPerLane = 7e8;
  return kPerLane * static_cast<double>(simd_lanes()) * thread_count();
}

}  // namespace darkfield::cpu
