// The CPU's operators on tensors. nn/ops/tensor_ops.hpp says what each does.
#pragma once

#include "nn/ops/view_cpu.hpp"

namespace darkfield::cpu {

std::unique_ptr<BoundConvolution> bind_direct(Allocator& allocator, const Convolution& convolution,
                                              const Filters& filters);
// For one filter to a channel and one channel to a filter.
std::unique_ptr<BoundConvolution> bind_depthwise(Allocator& allocator,
                                                 const Convolution& convolution,
                                                 const Filters& filters);
// Null if the window does not suit it, if it does not fit, or with `only_if_faster`, if it is not.
std::unique_ptr<BoundConvolution> bind_winograd(Allocator& allocator,
                                                const Convolution& convolution,
                                                const Filters& filters, std::size_t spare_bytes,
                                                bool only_if_faster);

// On one thread, writes a block of the unfolded matrix, with its corner at `block`.
void unfold_block(const HostView& in, const Window& window, const Size3& out_space, Interval rows,
                  Interval columns, float* block, std::size_t pitch);

void combine(const Combination& combination, const View& out);
void max_pool(const View& in, const Window& window, const View& out);
void average_pool(const View& in, const View& out);
void repack(const Repacking& repacking, const float* from, float* to);
void coulomb_grids(const MoleculeArrays& molecules, const Grid& grid, const PairLaw& law,
                   const View& out);
void density_grids(const MoleculeArrays& molecules, const Grid& grid, double width,
                   const std::uint32_t* channels, const View& out);

}  // namespace darkfield::cpu
