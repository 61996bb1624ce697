#include "opencl/cl_info.hpp"

#include <dlfcn.h>

#include <algorithm>

#include "base/text.hpp"

namespace darkfield::opencl {
namespace {

struct Devices {
  Inventory inventory;
  std::vector<cl_device_id> ids;
  std::mutex mutex;
  std::map<int, std::unique_ptr<cl_info>> set_up;
};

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
  d.shares_host_memory = query<cl_bool>(clGetDeviceInfo, id, CL_DEVICE_HOST_UNIFIED_MEMORY) != 0;
  d.compute_units = query<cl_uint>(clGetDeviceInfo, id, CL_DEVICE_MAX_COMPUTE_UNITS);
  d.clock_mhz = query<cl_uint>(clGetDeviceInfo, id, CL_DEVICE_MAX_CLOCK_FREQUENCY);
  d.memory_bytes = query<cl_ulong>(clGetDeviceInfo, id, CL_DEVICE_GLOBAL_MEM_SIZE);
  d.max_buffer_bytes = query<cl_ulong>(clGetDeviceInfo, id, CL_DEVICE_MAX_MEM_ALLOC_SIZE);
  d.local_memory_bytes = query<cl_ulong>(clGetDeviceInfo, id, CL_DEVICE_LOCAL_MEM_SIZE);
  d.max_group = query<std::size_t>(clGetDeviceInfo, id, CL_DEVICE_MAX_WORK_GROUP_SIZE);
  if (d.extensions.find("cl_nv_device_attribute_query") != std::string::npos) {
    constexpr cl_device_info kComputeCapabilityMajor = 0x4000;
    d.nvidia_generation = query<cl_uint>(clGetDeviceInfo, id, kComputeCapabilityMajor);
  }
  return d;
}

// The two-call listing that clGetPlatformIDs and clGetDeviceIDs share.
template <class Id, class Function, class... Args>
std::vector<Id> list(std::string_view call, Function function, Args... args) {
  constexpr cl_int kNoPlatform = -1001;  // from the loader
  cl_uint count = 0;
  const cl_int status = function(args..., 0, nullptr, &count);
  if (status == kNoPlatform || status == CL_DEVICE_NOT_FOUND) return {};
  check(status, call);
  std::vector<Id> ids(count);
  if (count > 0) check(function(args..., count, ids.data(), nullptr), call);
  return ids;
}

Devices* find_devices() {
  auto* found = new Devices;
  std::vector<std::string>& notes = found->inventory.notes;
  // One broken driver or device must not hide the others.
  const auto or_leave_out = [&](std::string_view what, const auto& look) {
    try {
      look();
    } catch (const DeviceError& error) {
      notes.push_back(fmt::format("{} is left out: {}", what, error.what()));
    }
  };
  std::vector<cl_platform_id> platforms;
  or_leave_out("every platform", [&] {
    platforms = list<cl_platform_id>("clGetPlatformIDs", clGetPlatformIDs);
    if (!platforms.empty()) return;
    notes.emplace_back(
        "no OpenCL platform is installed; a GPU's driver or pocl-opencl-icd provides one");
  });
  std::vector<std::pair<cl_device_id, DeviceDescription>> rows;
  for (cl_platform_id platform : platforms) {
    or_leave_out("a platform", [&] {
      const auto ids =
          list<cl_device_id>("clGetDeviceIDs", clGetDeviceIDs, platform, CL_DEVICE_TYPE_ALL);
      for (cl_device_id id : ids)
        or_leave_out("a device", [&] { rows.emplace_back(id, describe(platform, id)); });
      if (!ids.empty()) return;
      const auto name = query<std::string>(clGetPlatformInfo, platform, CL_PLATFORM_NAME);
      notes.push_back(fmt::format("the platform {} has no devices", name));
    });
  }
  std::stable_partition(rows.begin(), rows.end(),
                        [](const auto& row) { return row.second.is_gpu; });
  for (auto& [id, description] : rows) {
    found->ids.push_back(id);
    found->inventory.devices.push_back(std::move(description));
  }
  return found;
}

Devices& devices() {
  static Devices* const all = find_devices();
  return *all;
}

}  // namespace

const Inventory& inventory() {
  return devices().inventory;
}

bool is_nvidia(const DeviceDescription& device) {
  return device.platform.starts_with("NVIDIA");
}

bool has_doubles(const DeviceDescription& device) {
  return device.extensions.find("cl_khr_fp64") != std::string::npos;
}

std::string unregistered_driver_advice() {
  if (std::ranges::any_of(inventory().devices, is_nvidia)) return "";
  constexpr const char* kLibrary = "libnvidia-opencl.so.1";
  // The loader has already opened a registered library.
  if (dlopen(kLibrary, RTLD_LAZY | RTLD_NOLOAD) != nullptr) return "";
  if (dlopen(kLibrary, RTLD_LAZY) == nullptr) return "";
  return fmt::format(
      "NVIDIA's OpenCL library is present but not registered. As root, run\n"
      "  mkdir -p /etc/OpenCL/vendors && echo {0} > /etc/OpenCL/vendors/nvidia.icd\n"
      "or, without root,\n"
      "  mkdir -p ~/.icd && echo {0} > ~/.icd/nvidia.icd && export OCL_ICD_VENDORS=~/.icd",
      kLibrary);
}

cl_info& cl_setup(int index) {
  Devices& all = devices();
  const std::lock_guard lock(all.mutex);
  std::unique_ptr<cl_info>& info = all.set_up[index];
  if (!info) {
    cl_device_id id = all.ids.at(index);
    auto context = create<ContextHandle>("clCreateContext", clCreateContext, nullptr, 1, &id,
                                         nullptr, nullptr);
    info = std::make_unique<cl_info>(id, all.inventory.devices[index], std::move(context));
  }
  return *info;
}

}  // namespace darkfield::opencl
