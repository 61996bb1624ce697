// Launches kernels/nn/max_pool.cl.
#include "nn/ops/max_pool.hpp"
#include "nn/ops/view_opencl.hpp"

namespace darkfield {

using namespace opencl;

Pass MaxPool::forward_on_opencl(Device& device, const Binding& binding) const {
  const View &in = binding.in[0], &out = binding.out;
  return bind_on_shares(device.kernels, "max_pool", "nn/max_pool", Access({in, out}), out.shape,
                        ViewArgument(in), WindowArgument(window), ViewArgument(out), *in.array,
                        *out.array);
}

Pass MaxPool::backward_on_opencl(Device& device, const Binding& binding, const View& to) const {
  const View &in = binding.in[0], &out = binding.out, &from = binding.out_gradient;
  const Access access({in, from, to});
  Array<float>& winners = binding.work.scratch;
  winners.grow(out.shape.count());
  return in_order({bind_on_shares(device.kernels, "find_winners", "nn/max_pool", access, out.shape,
                                  ViewArgument(in), WindowArgument(window), ViewArgument(out),
                                  *in.array, winners),
                   bind_on_shares(device.kernels, "max_pool_back", "nn/max_pool", access, to.shape,
                                  ViewArgument(from), WindowArgument(window), ViewArgument(to),
                                  winners, *from.array, *to.array)});
}

}  // namespace darkfield
