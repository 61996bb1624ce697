// Launches kernels/nn/softmax.cl.
#include "nn/ops/softmax.hpp"
#include "nn/ops/view_opencl.hpp"

namespace darkfield {

using namespace opencl;

Pass Softmax::forward_on_opencl(Device& device, const Binding& binding) const {
  const View &in = binding.in[0], &out = binding.out;
  return tensor_kernel(device.kernels, "softmax", "nn/softmax", Access::scalar({in, out}))
      .bind_groups(out.shape.batch * groups, ViewArgument(in), ViewArgument(out), narrow(groups),
                   temperature, *in.array, *out.array);
}

Pass Softmax::backward_on_opencl(Device& device, const Binding& binding, const View& to) const {
  const View &out = binding.out, &from = binding.out_gradient;
  return tensor_kernel(device.kernels, "softmax_back", "nn/softmax",
                       Access::scalar({out, from, to}))
      .bind_groups(out.shape.batch * groups, ViewArgument(out), ViewArgument(from),
                   ViewArgument(to), narrow(groups), temperature, *out.array, *from.array,
                   *to.array);
}

}  // namespace darkfield
