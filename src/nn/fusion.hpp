// The rewrites of a graph and of its schedule that save passes over memory.
#pragma once

#include "nn/tensor_plan.hpp"

namespace darkfield {

template <class T>
bool is(const TensorNode& n) {
  return n.op.as<T>() != nullptr;
}

// How many needed nodes and outputs read each node.
std::vector<std::size_t> count_readers(const TensorGraph& graph,
                                       std::span<const std::size_t> outputs);

void bypass_dropout(TensorGraph& graph, std::vector<std::size_t>& outputs);

// Fuses a sum into the epilogue of a convolution that has no other reader, as its residual. In
// training the residual may have another shape, but only a rectifier may follow.
void fuse_residuals(TensorGraph& graph, std::span<const std::size_t> outputs, Purpose purpose);

// Takes a wide pool of stride 1 from a narrower one of the same tensor, as in spatial pyramids.
void nest_pools(TensorGraph& graph);

// Turns the pool of a concatenation of convolutions into the concatenation of their pools.
void pool_before_joining(TensorGraph& graph, std::vector<std::size_t>& outputs);

// Moves a pool, an upsampling, a copy or a sum up to the convolution that it reads, as its
// follower.
void attach_followers(TensorPlan& plan);

}  // namespace darkfield
