// What the native CPU and an OpenCL device both offer. Nothing above this asks which it has.
#pragma once

#include <cstddef>
#include <string>

#include "device/buffer.hpp"
#include "device/tuning.hpp"

namespace darkfield {

struct Gemm;
class ConstraintOps;
class IonOps;
class PotentialOps;
class TensorOps;
class TrainingOps;

struct BackendInfo {
  int gpu_index = -1;
  std::string name;
  std::size_t memory_bytes = 0;
  std::size_t max_buffer_bytes = 0;
  Tuning tuning;
};

// Operators run in the order given, perhaps after the call returns. Any call may throw
// DeviceError, after which the backend is good only for destroying. One thread at a time.
class Backend : public Allocator {
 public:
  virtual const BackendInfo& info() const = 0;
  virtual void finish() = 0;

  virtual void gemm(const Gemm& product) = 0;
  virtual PotentialOps& potential() = 0;
  virtual IonOps& ions() = 0;
  virtual ConstraintOps& constraints() = 0;
  virtual TensorOps& tensors() = 0;
  virtual TrainingOps& training() = 0;

  // The most floats of a map to hold in one buffer.
  std::size_t slab_points() const {
    return std::min(info().tuning.slab_points, info().max_buffer_bytes / sizeof(float));
  }
};

}  // namespace darkfield
