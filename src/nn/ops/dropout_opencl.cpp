// Launches kernels/nn/dropout.cl.
#include "nn/ops/dropout.hpp"
#include "nn/ops/view_opencl.hpp"

namespace darkfield {

using namespace opencl;

Pass Dropout::forward_on_opencl(Device& device, const Binding& binding) const {
  constexpr cl_uint kKeyArgument = 3;
  const View &in = binding.in[0], &out = binding.out;
  const float share = binding.learning ? probability : 0;
  const Launch launch =
      bind_on_values(device.kernels, "dropout", "nn/dropout", Access::scalar({in, out}),
                     out.shape.count(), ViewArgument(in), ViewArgument(out), cl_uint{},
                     static_cast<cl_uint>(0x1p32 * share), 1 / (1 - share), *in.array, *out.array);
  return [launch, binding] {
    launch.set(kKeyArgument, key(binding));
    launch();
  };
}

}  // namespace darkfield
