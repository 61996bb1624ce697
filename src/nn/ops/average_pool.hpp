// [avgpool] and [sumpool].
#pragma once

#include "nn/ops/op.hpp"

namespace darkfield {

// The mean of each channel over all cells.
struct AveragePool final : DeviceOp<AveragePool> {
  Pass forward_on_cpu(const Binding& binding) const;
  Pass forward_on_opencl(opencl::Device& device, const Binding& binding) const;
  Pass backward(const Binding& binding, std::size_t index, const View& to) const override;
};

Operator average_pool_operator();

namespace selftest {
std::vector<double> reference_average_pool(const Shape& shape, const std::vector<double>& in);
}

}  // namespace darkfield
