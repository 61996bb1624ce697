// Launches kernels/nn/average_pool.cl.
#include "nn/ops/average_pool.hpp"
#include "nn/ops/view_opencl.hpp"

namespace darkfield {

using namespace opencl;

Pass AveragePool::forward_on_opencl(Device& device, const Binding& binding) const {
  const View &in = binding.in[0], &out = binding.out;
  const Kernel& pool =
      tensor_kernel(device.kernels, "average_pool", "nn/average_pool", Access::scalar({in, out}));
  const std::size_t lanes = std::min<std::size_t>(pool.group(), 16);
  return pool.bind_groups(out.shape.batch * ceil_div(out.shape.channels, lanes), ViewArgument(in),
                          ViewArgument(out), narrow(lanes), *in.array, *out.array);
}

}  // namespace darkfield
