// A graph's schedule and memory plan: fusion, aliasing, and reuse of memory by liveness.
#pragma once

#include <optional>
#include <span>

#include "config/options.hpp"
#include "nn/tensor_graph.hpp"

namespace darkfield {

struct TensorPlan {
  // Where a tensor lies: in a block of memory, from one of its channels on.
  struct Home {
    std::size_t block = 0;
    std::size_t channel = 0;
    Shape shape;
  };

  // The input and each output have a block and an array of their own. The other blocks share an
  // arena, in which those that are never alive together overlap.
  struct Block {
    std::size_t channels = 0;
    Storage storage = Storage::float32;
    std::size_t floats = 0;             // for one sample
    std::optional<std::size_t> offset;  // in the arena, for one sample
  };

  // A convolution's second input is its residual.
  struct Step {
    AnyOp op;
    std::vector<Home> inputs;
    Home output;
    std::string label;
  };

  std::vector<Block> blocks;  // the input's first
  std::vector<Step> steps;
  std::vector<std::size_t> output_blocks;
  std::size_t arena_floats = 0;  // for one sample

  // For one sample: the arena, the input and the outputs.
  std::size_t floats() const;
};

// `outputs` are nodes. Whatever they do not need is left out. The backward pass reads every tensor
// again, so a plan for training fuses nothing and has no arena. Tensors have `storage`, but those
// that the host, a softmax or a user's layer reads or writes are in fp32.
TensorPlan plan_tensors(TensorGraph graph, std::span<const std::size_t> outputs,
                        Purpose purpose = Purpose::running, Storage storage = Storage::float32);

}  // namespace darkfield
