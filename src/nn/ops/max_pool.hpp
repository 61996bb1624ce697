// [maxpool].
#pragma once

#include "nn/ops/op.hpp"

namespace darkfield {

// Cells outside the input are left out, and a window wholly outside gives -FLT_MAX. Of equal values
// in a window, the first takes the gradient.
struct MaxPool final : DeviceOp<MaxPool> {
  explicit MaxPool(const Window& over) : window(over) {}

  Pass forward_on_cpu(const Binding& binding) const;
  Pass forward_on_opencl(opencl::Device& device, const Binding& binding) const;
  Pass backward_on_cpu(const Binding& binding, const View& to) const;
  Pass backward_on_opencl(opencl::Device& device, const Binding& binding, const View& to) const;

  Window window;
};

Operator max_pool_operator();

namespace selftest {
std::vector<double> reference_max_pool(const Shape& shape, const std::vector<double>& in,
                                       const Window& window, const Size3& out_space);
}

}  // namespace darkfield
