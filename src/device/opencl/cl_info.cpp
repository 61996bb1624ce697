// Enumerates and describes the OpenCL devices, and creates their contexts.
#include "device/opencl/cl_info.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "device/opencl/kept_signals.hpp"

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

struct Devices {
  Inventory inventory;
  std::vector<cl_device_id> ids;
  std::mutex mutex;
  std::map<int, std::unique_ptr<cl_info>> opened;
};

// The count-then-fill protocol that clGetPlatformIDs and clGetDeviceIDs share.
template <class Id, class Function, class... Args>
std::vector<Id> list(std::string_view call, Function function, Args... args) {
  constexpr cl_int kNoPlatform = -1001;  // the ICD loader's CL_PLATFORM_NOT_FOUND_KHR
  cl_uint count = 0;
  const cl_int status = function(args..., 0, nullptr, &count);
  if (status == kNoPlatform || status == CL_DEVICE_NOT_FOUND) return {};
  check(status, call);
  std::vector<Id> ids(count);
  if (count > 0) check(function(args..., count, ids.data(), nullptr), call);
  return ids;
}

Devices* find_devices() {
  const KeptSignals signals;
  auto* found = new Devices;
  std::vector<std::string>& notes = found->inventory.notes;
  // One broken driver or device must not hide the others.
  const auto skip_on_error = [&](std::string_view what, const auto& step) {
    try {
      step();
    } catch (const DeviceError& error) {
      notes.push_back(fmt::format("{} is left out: {}", what, error.what()));
      found->inventory.failure = notes.back();
    }
  };
  std::vector<cl_platform_id> platforms;
  skip_on_error("every platform", [&] {
    platforms = list<cl_platform_id>("clGetPlatformIDs", clGetPlatformIDs);
    if (!platforms.empty()) return;
    notes.emplace_back(
        "no OpenCL platform is installed; a GPU's driver or pocl-opencl-icd provides one");
  });
  std::vector<std::pair<cl_device_id, DeviceDescription>> rows;
  for (std::size_t number = 0; number < platforms.size(); ++number) {
    cl_platform_id platform = platforms[number];
    skip_on_error("a platform", [&] {
      const auto ids =
          list<cl_device_id>("clGetDeviceIDs", clGetDeviceIDs, platform, CL_DEVICE_TYPE_ALL);
      for (cl_device_id id : ids) {
        skip_on_error("a device", [&] {
          rows.emplace_back(id, describe(platform, id)).second.platform_number = number;
        });
      }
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

bool is_nvidia(const DeviceDescription& device) {
  return device.platform.starts_with("NVIDIA");
}

bool has_doubles(const DeviceDescription& device) {
  return has_extension(device, "cl_khr_fp64");
}

const Inventory& inventory() {
  return devices().inventory;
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
  std::unique_ptr<cl_info>& info = all.opened[index];
  if (!info) {
    const KeptSignals signals;
    cl_device_id id = all.ids.at(index);
    auto context = create<ContextHandle>("clCreateContext", clCreateContext, nullptr, 1, &id,
                                         nullptr, nullptr);
    info = std::make_unique<cl_info>(id, all.inventory.devices[index], std::move(context));
  }
  return *info;
}

}  // namespace darkfield::opencl
