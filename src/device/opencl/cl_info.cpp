#include "device/opencl/cl_info.hpp"

#include <dlfcn.h>

#include <algorithm>

#include "base/error.hpp"
#include "device/opencl/kept_signals.hpp"

namespace darkfield::opencl {
namespace {

struct Devices {
  Inventory inventory;
  std::vector<cl_device_id> ids;
  std::mutex mutex;
  std::map<int, std::unique_ptr<cl_info>> set_up;
};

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
  const KeptSignals signals;
  auto* found = new Devices;
  std::vector<std::string>& notes = found->inventory.notes;
  // One broken driver or device must not hide the others.
  const auto or_leave_out = [&](std::string_view what, const auto& look) {
    try {
      look();
    } catch (const DeviceError& error) {
      notes.push_back(fmt::format("{} is left out: {}", what, error.what()));
      found->inventory.failure = notes.back();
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
  for (std::size_t number = 0; number < platforms.size(); ++number) {
    cl_platform_id platform = platforms[number];
    or_leave_out("a platform", [&] {
      const auto ids =
          list<cl_device_id>("clGetDeviceIDs", clGetDeviceIDs, platform, CL_DEVICE_TYPE_ALL);
      for (cl_device_id id : ids) {
        or_leave_out("a device", [&] {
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
  std::unique_ptr<cl_info>& info = all.set_up[index];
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
