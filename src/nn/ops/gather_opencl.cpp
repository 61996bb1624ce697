// Launches kernels/nn/gather.cl.
#include "nn/ops/gather.hpp"
#include "nn/ops/view_opencl.hpp"

namespace darkfield {

using namespace opencl;

Pass Gather::forward_on_opencl(Device& device, const Binding& binding) const {
  const View &in = binding.in[0], &out = binding.out;
  return bind_on_shares(device.kernels, "gather", "nn/gather", Access::scalar({in, out}), out.shape,
                        ViewArgument(in), ViewArgument(out),
                        uploaded(binding.work.backend, sources()), *in.array, *out.array);
}

}  // namespace darkfield
