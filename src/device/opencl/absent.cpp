// Stands in for this folder in a build without OpenCL.
#include "device/inventory.hpp"

namespace darkfield::opencl {

const Inventory& inventory() {
  static const Inventory none{{}, {"this program was built without OpenCL (make GPU=0)"}};
  return none;
}

std::string unregistered_driver_advice() {
  return "";
}

std::pair<void*, void*> native_handles(int /*index*/) {
  fail<DeviceError>("{}", inventory().notes[0]);
}

std::unique_ptr<Backend> make_backend(int /*index*/, const BackendSettings& /*settings*/) {
  fail<DeviceError>("{}", inventory().notes[0]);
}

}  // namespace darkfield::opencl
