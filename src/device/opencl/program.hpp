// Building OpenCL programs, once for each device.
#pragma once

#include <string>
#include <string_view>

#include "base/error.hpp"
#include "device/opencl/cl_info.hpp"

namespace darkfield::opencl {

// The compiler refused the source or the options. The message has its log.
struct BuildRefused : DeviceError {
  using DeviceError::DeviceError;
};

// The build option of a program whose inline PTX has instructions of sm_90a, each behind the marker
// "//sm_90a ". It may also have more local memory and work-items than the driver reports.
inline constexpr std::string_view kForHopper = " -DFOR_HOPPER";
inline bool is_for_hopper(std::string_view options) {
  return options.find(kForHopper) != std::string_view::npos;
}

// Tries the memory cache, the disk cache, then source. The program lasts as long as `cl`.
cl_program get_program(cl_info& cl, std::string_view name, const std::string& source,
                       const std::string& options);

// Builds from source, bypassing both caches.
ProgramHandle build_program(const cl_info& cl, std::string_view name, const std::string& source,
                            const std::string& options);

// What the driver built: PTX text on NVIDIA, and nothing if the driver offers no binary.
std::string program_binary(cl_program program);

}  // namespace darkfield::opencl
