// The interface common to the native CPU and OpenCL devices.
#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <typeindex>

#include "device/buffer.hpp"
#include "device/tuning.hpp"

namespace darkfield {

struct Gemm;
namespace opencl {
struct Device;
}

inline constexpr bool kWithOpenCl = DARKFIELD_OPENCL;

struct BackendInfo {
  int gpu_index = -1;
  std::string name;
  std::size_t memory_bytes = 0;
  std::size_t max_buffer_bytes = 0;
  Tuning tuning;
  std::size_t compute_units = 1;  // of an OpenCL device
};

// Operators run in order, possibly asynchronously. Any call may throw DeviceError, after which the
// backend may only be destroyed. Not thread-safe.
class Backend : public Allocator {
 public:
  virtual const BackendInfo& info() const = 0;
  virtual void finish() = 0;

  virtual void gemm(const Gemm& product) = 0;
  // Null on the native CPU.
  virtual opencl::Device* opencl() { return nullptr; }

  // A domain's operators, made on first use by T::on_cpu(Backend&) or T::on_opencl(Device&). A T
  // that lacks either fails to link.
  template <class T>
  T& ops() {
    std::shared_ptr<void>& slot = ops_[typeid(T)];
    if constexpr (kWithOpenCl) {
      if (!slot && opencl() != nullptr) slot = T::on_opencl(*opencl());
    }
    if (!slot) slot = T::on_cpu(*this);
    return *static_cast<T*>(slot.get());
  }

  // The most floats of a large result to hold in one buffer.
  std::size_t slab_points() const {
    return std::min(info().tuning.slab_points, info().max_buffer_bytes / sizeof(float));
  }

 protected:
  std::map<std::type_index, std::shared_ptr<void>> ops_;
};

}  // namespace darkfield
