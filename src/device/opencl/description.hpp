// Asking a driver what a device is.
#pragma once

#include "device/inventory.hpp"
#include "device/opencl/api.hpp"

namespace darkfield::opencl {

DeviceDescription describe(cl_platform_id platform, cl_device_id id);

// Whether the driver is NVIDIA's own, whose compiler takes inline PTX.
bool is_nvidia(const DeviceDescription& device);
bool has_doubles(const DeviceDescription& device);

}  // namespace darkfield::opencl
