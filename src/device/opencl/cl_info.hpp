// The context and program cache that all backends on one OpenCL device share.
#pragma once

#include <map>
#include <mutex>
#include <string>

#include "device/inventory.hpp"
#include "device/opencl/api.hpp"

namespace darkfield::opencl {

// Queues and kernel objects are not here: each backend has its own, since they are not thread-safe.
struct cl_info {
  cl_info(cl_device_id id, const DeviceDescription& described, ContextHandle opened)
      : device(id), description(described), context(std::move(opened)) {}

  cl_device_id device;
  const DeviceDescription& description;
  ContextHandle context;

  std::mutex programs_mutex;
  std::map<std::string, ProgramHandle> programs;  // by options and source
};

// Makes the cl_info of row `index` of the inventory on first use. It is never destroyed, because
// drivers unload before static destructors run.
cl_info& cl_setup(int index);

// Whether the driver is NVIDIA's own, whose compiler accepts inline PTX.
bool is_nvidia(const DeviceDescription& device);
bool has_doubles(const DeviceDescription& device);

}  // namespace darkfield::opencl
