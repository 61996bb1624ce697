// A permutation of each sample by a table, and [reorg], which is one.
#pragma once

#include "nn/ops/op.hpp"

namespace darkfield {

// out[i] = in[sources[i]] in each sample, with i = cell * channels + channel. Training needs
// `sources` to be a permutation.
struct Gather final : DeviceOp<Gather> {
  using Sources = std::function<std::vector<std::uint32_t>()>;
  explicit Gather(Sources make) : sources(std::move(make)) {}

  Pass forward_on_cpu(const Binding& binding) const;
  Pass forward_on_opencl(opencl::Device& device, const Binding& binding) const;
  Pass backward(const Binding& binding, std::size_t index, const View& to) const override;

  Sources sources;  // called when it is bound, so that planning takes no memory
};

Operator gather_operator();

}  // namespace darkfield
