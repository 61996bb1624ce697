#include "device/opencl/description.hpp"

#include <array>

#include "base/text.hpp"

namespace darkfield::opencl {
namespace {

bool has_extension(const DeviceDescription& device, std::string_view name) {
  return device.extensions.find(name) != std::string::npos;
}

// For a property that a driver may not know, even if it lists the extension.
template <class T>
std::optional<T> if_known(cl_device_id id, cl_device_info name) {
  std::size_t size = 0;
  const cl_int status = clGetDeviceInfo(id, name, 0, nullptr, &size);
  if (status == CL_INVALID_VALUE) return std::nullopt;
  check(status, "a query of the OpenCL driver");
  return query<T>(clGetDeviceInfo, id, name);
}

std::optional<unsigned> pci_bus(cl_device_id id, const DeviceDescription& d) {
  constexpr cl_device_info kBusInfo = 0x410F, kAmdTopology = 0x4037, kNvidiaBus = 0x4008;
  if (has_extension(d, "cl_khr_pci_bus_info")) {
    // The domain, bus, device and function.
    if (const auto address = if_known<std::array<cl_uint, 4>>(id, kBusInfo)) return (*address)[1];
  }
  if (has_extension(d, "cl_amd_device_attribute_query")) {
    // It ends in the bus, device and function.
    if (const auto bytes = if_known<std::array<cl_uchar, 24>>(id, kAmdTopology))
      return (*bytes)[21];
  }
  if (has_extension(d, "cl_nv_device_attribute_query")) return if_known<cl_uint>(id, kNvidiaBus);
  return std::nullopt;
}

std::string why_unusable(cl_device_id id, const DeviceDescription& d) {
  for (const std::string_view old : {"OpenCL 1.0", "OpenCL 1.1", "OpenCL C 1.0", "OpenCL C 1.1"}) {
    if (d.version.starts_with(old) || d.language.starts_with(old))
      return fmt::format("its driver, {}, has {}, and the kernels need 1.2", d.platform, old);
  }
  if (if_known<cl_bool>(id, CL_DEVICE_AVAILABLE) == CL_FALSE)
    return "its driver says that it is not available";
  if (if_known<cl_bool>(id, CL_DEVICE_COMPILER_AVAILABLE) == CL_FALSE)
    return "its driver has no compiler";
  if (if_known<std::string>(id, CL_DEVICE_PROFILE) == "EMBEDDED_PROFILE" &&
      !has_extension(d, "cles_khr_int64"))
    return "it has no 64-bit integers";
  return "";
}

}  // namespace

DeviceDescription describe(cl_platform_id platform, cl_device_id id) {
  const auto text = [&](cl_device_info name) {
    return std::string(trim(query<std::string>(clGetDeviceInfo, id, name)));
  };
  const auto type = query<cl_device_type>(clGetDeviceInfo, id, CL_DEVICE_TYPE);
  DeviceDescription d;
  d.name = text(CL_DEVICE_NAME);
  d.vendor = text(CL_DEVICE_VENDOR);
  d.is_gpu = (type & CL_DEVICE_TYPE_GPU) != 0;
  d.type = d.is_gpu ? "GPU" : ((type & CL_DEVICE_TYPE_CPU) != 0 ? "CPU" : "other");
  d.version = text(CL_DEVICE_VERSION);
  d.driver = text(CL_DRIVER_VERSION);
  d.language = text(CL_DEVICE_OPENCL_C_VERSION);
  d.extensions = text(CL_DEVICE_EXTENSIONS);
  d.platform = query<std::string>(clGetPlatformInfo, platform, CL_PLATFORM_NAME);
  d.platform_version = query<std::string>(clGetPlatformInfo, platform, CL_PLATFORM_VERSION);
  d.has_vendors_driver =
      trim(query<std::string>(clGetPlatformInfo, platform, CL_PLATFORM_VENDOR)) == d.vendor;
  d.vendor_id = if_known<cl_uint>(id, CL_DEVICE_VENDOR_ID).value_or(0);
  d.pci_bus = pci_bus(id, d);
  d.unusable = why_unusable(id, d);
  d.shares_host_memory = query<cl_bool>(clGetDeviceInfo, id, CL_DEVICE_HOST_UNIFIED_MEMORY) != 0;
  d.compute_units = query<cl_uint>(clGetDeviceInfo, id, CL_DEVICE_MAX_COMPUTE_UNITS);
  d.clock_mhz = query<cl_uint>(clGetDeviceInfo, id, CL_DEVICE_MAX_CLOCK_FREQUENCY);
  d.memory_bytes = query<cl_ulong>(clGetDeviceInfo, id, CL_DEVICE_GLOBAL_MEM_SIZE);
  d.max_buffer_bytes = query<cl_ulong>(clGetDeviceInfo, id, CL_DEVICE_MAX_MEM_ALLOC_SIZE);
  d.local_memory_bytes = query<cl_ulong>(clGetDeviceInfo, id, CL_DEVICE_LOCAL_MEM_SIZE);
  d.max_group = query<std::size_t>(clGetDeviceInfo, id, CL_DEVICE_MAX_WORK_GROUP_SIZE);
  constexpr cl_device_info kComputeCapabilityMajor = 0x4000, kAmdBoardName = 0x4038;
  if (is_nvidia(d) && has_extension(d, "cl_nv_device_attribute_query"))
    d.nvidia_generation = query<cl_uint>(clGetDeviceInfo, id, kComputeCapabilityMajor);
  if (has_extension(d, "cl_amd_device_attribute_query"))
    d.board = if_known<std::string>(id, kAmdBoardName).value_or("");
  return d;
}

bool is_nvidia(const DeviceDescription& device) {
  return device.platform.starts_with("NVIDIA");
}

bool has_doubles(const DeviceDescription& device) {
  return has_extension(device, "cl_khr_fp64");
}

}  // namespace darkfield::opencl
