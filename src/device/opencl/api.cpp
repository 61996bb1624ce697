#include "device/opencl/api.hpp"

#include "base/error.hpp"

namespace darkfield::opencl {
namespace {

std::string_view meaning(cl_int status) {
  switch (status) {
    case CL_DEVICE_NOT_FOUND:
    case CL_DEVICE_NOT_AVAILABLE:
      return "the device is not available";
    case CL_COMPILER_NOT_AVAILABLE:
      return "the driver has no compiler";
    case CL_MEM_OBJECT_ALLOCATION_FAILURE:
      return "the device is out of memory";
    case CL_OUT_OF_RESOURCES:
      return "the device is out of resources";
    case CL_OUT_OF_HOST_MEMORY:
      return "the driver is out of host memory";
    case CL_BUILD_PROGRAM_FAILURE:
      return "the build failed";
    case CL_INVALID_COMMAND_QUEUE:
      return "the queue is lost";
    case CL_INVALID_WORK_GROUP_SIZE:
    case CL_INVALID_WORK_ITEM_SIZE:
      return "the work-group is too large";
    case CL_INVALID_BUFFER_SIZE:
      return "the buffer is too large";
    default:
      return "the driver gave an error";
  }
}

}  // namespace

void check(cl_int status, std::string_view call) {
  if (status != CL_SUCCESS) fail<DeviceError>("{}: {} ({})", call, meaning(status), status);
}

}  // namespace darkfield::opencl
