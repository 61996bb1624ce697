// The first layers of a model of molecules: [atoms], [grid], [coulomb] and [density]. The operators
// read the workspace's molecules, and not their input, which is node 0.
#pragma once

#include "field/pair_law.hpp"
#include "nn/ops/op.hpp"

namespace darkfield {

// Each sample's potential on `grid`, in one channel.
struct CoulombGrids final : DeviceOp<CoulombGrids> {
  CoulombGrids(const Grid& on, const PairLaw& by) : grid(on), law(by) {}

  Pass forward_on_cpu(const Binding& binding) const;
  Pass forward_on_opencl(opencl::Device& device, const Binding& binding) const;

  Grid grid;
  PairLaw law;
};

// The sum of exp(-r² / width²) over each sample's atoms. An atom counts in channel c if bit c of
// channels[its element] is set.
struct DensityGrids final : DeviceOp<DensityGrids> {
  DensityGrids(const Grid& on, double radius, std::vector<std::uint32_t> bits)
      : grid(on), width(radius), channels(std::move(bits)) {}

  Pass forward_on_cpu(const Binding& binding) const;
  Pass forward_on_opencl(opencl::Device& device, const Binding& binding) const;

  Grid grid;
  double width;
  std::vector<std::uint32_t> channels;
};

Operator molecule_grids_operator();

}  // namespace darkfield
