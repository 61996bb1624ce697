#include "device/opencl/kernels.hpp"
#include "field/pb/launch.hpp"

namespace darkfield::pb {

void launch_on_device(opencl::Device& device, std::string_view name, std::size_t items,
                      std::span<const Argument> arguments) {
  opencl::Kernel& kernel =
      device.kernels.get(name,
                         {"common", "field/pb/dialect", "field/pb/types", "field/pb/scan",
                          "field/pb/arcs", "field/pb/surface", "field/pb/cuts",
                          "field/pb/equations", "field/pb/fit", "field/pb/sample"},
                         "", device.kernels.line(128));
  opencl::set_argument(kernel.handle(), 0, opencl::narrow(items));
  for (cl_uint index = 1; const Argument& argument : arguments) {
    if (argument.array == nullptr) {
      opencl::check(clSetKernelArg(kernel.handle(), index, argument.bytes, argument.value),
                    "clSetKernelArg");
    } else if (argument.array->allocations() == 0) {
      opencl::set_argument(kernel.handle(), index, cl_mem{});
    } else {
      opencl::set_argument(kernel.handle(), index, *argument.array);
    }
    ++index;
  }
  kernel.launch_items(items);
}

}  // namespace darkfield::pb
