// Launches kernels/nn/average_pool.cl.
#include <bit>

#include "nn/ops/average_pool.hpp"
#include "nn/ops/view_opencl.hpp"

namespace darkfield {

using namespace opencl;

Pass AveragePool::forward_on_opencl(Device& device, const Binding& binding) const {
  const View &in = binding.in[0], &out = binding.out;
  const Access access({in, out});
  const std::size_t runs = out.shape.channels / access.width,
                    group = in.shape.cells() > 512 ? 512 : 128;
  const Kernel& pool =
      device.kernels.get("average_pool", {"common", "nn/storage", "nn/tensor", "nn/average_pool"},
                         access.options(), {{1, 1, group}, {1, 1, 1}});
  // As wide as leaves a work-group for each compute unit.
  std::size_t lanes = std::min({std::bit_ceil(runs), pool.group(), std::size_t{16}});
  while (lanes > 2 &&
         binding.work.batch * ceil_div(runs, lanes) < binding.work.backend.info().compute_units)
    lanes /= 2;
  return pool.bind_groups(out.shape.batch * ceil_div(runs, lanes), ViewArgument(in),
                          ViewArgument(out), narrow(lanes), *in.array, *out.array);
}

}  // namespace darkfield
