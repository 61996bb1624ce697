// [softmax], and [cost], which may follow it.
#pragma once

#include "nn/ops/op.hpp"

namespace darkfield {

// A softmax over each of `groups` equal runs of a sample, counted channels first.
struct Softmax final : DeviceOp<Softmax> {
  Softmax(std::size_t runs, float divisor) : groups(runs), temperature(divisor) {}

  Pass forward_on_cpu(const Binding& binding) const;
  Pass forward_on_opencl(opencl::Device& device, const Binding& binding) const;
  Pass backward_on_cpu(const Binding& binding, const View& to) const;
  Pass backward_on_opencl(opencl::Device& device, const Binding& binding, const View& to) const;

  std::size_t groups;
  float temperature;
};

Operator softmax_operator();

namespace selftest {
std::vector<double> reference_softmax(const Shape& shape, const std::vector<double>& in,
                                      std::size_t groups, double temperature);
}

}  // namespace darkfield
