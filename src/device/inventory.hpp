// What the rest of the library sees of OpenCL. A build with GPU=0 has no devices (absent.cpp).
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/input_file.hpp"
#include "base/profile.hpp"
#include "device/backend.hpp"

namespace darkfield::opencl {

struct DeviceDescription {
  std::string name, vendor, type, version, driver, language, extensions;
  std::string board;     // the product's name, where `name` is only its chip's, as gfx1100 is
  std::string unusable;  // why it cannot run the kernels; empty if it can
  std::string platform, platform_version;
  std::size_t platform_number = 0;  // in the loader's list
  bool has_vendors_driver = false;  // rather than one such as Mesa's or PoCL
  unsigned vendor_id = 0;
  std::optional<unsigned> pci_bus;
  bool is_gpu = false;
  bool shares_host_memory = false;
  unsigned nvidia_generation = 0;  // the major compute capability; 0 under other drivers
  std::size_t compute_units = 0, clock_mhz = 0;
  std::size_t memory_bytes = 0, max_buffer_bytes = 0, local_memory_bytes = 0, max_group = 0;

  std::string full_name() const { return board.empty() ? name : name + " (" + board + ")"; }
};

struct Inventory {
  std::vector<DeviceDescription> devices;  // GPUs first; gpu_index indexes this list
  std::vector<std::string> notes;          // why devices may be missing, and what to do
  std::string failure = {};  // the note of a failed driver, which may have shifted the rows
};

// Enumerates once, on the first call. Having no platform is not an error.
const Inventory& inventory();

// How to register NVIDIA's driver, if its library is there and the loader does not list it.
std::string unregistered_driver_advice();

// The cl_device_id and the cl_context of a row, whose context is created if need be.
std::pair<void*, void*> native_handles(int index);

struct BackendSettings {
  Tuning tuning;
  Path dump_folder;  // if set, receives each program's binary
  Profile& profile;
};

std::unique_ptr<Backend> make_backend(int index, const BackendSettings& settings);

}  // namespace darkfield::opencl
