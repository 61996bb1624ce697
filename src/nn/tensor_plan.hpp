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
    // It reads the output of the convolution just before it, and the two may run as one. Then that
    // output is stored only if something else reads it.
    enum class Follows { no, alone, among_others } follows = Follows::no;
  };

  std::vector<Block> blocks;  // the input's first
  std::vector<Step> steps;
  std::vector<std::size_t> output_blocks;
  std::size_t arena_floats = 0;  // for one sample

  // For one sample: the arena, the input and the outputs.
  std::size_t floats() const;
};

// What a plan is made for.
struct PlanTarget {
  Storage storage = Storage::float32;  // but for what the host, a softmax or a user's layer touches
  bool on_opencl = false;              // whose convolutions can fuse more
};

// `outputs` are nodes. Whatever they do not need is left out. The backward pass reads every tensor
// again, so a plan for training has no followers and no arena.
TensorPlan plan_tensors(TensorGraph graph, std::span<const std::size_t> outputs,
                        Purpose purpose = Purpose::running, const PlanTarget& target = {});

}  // namespace darkfield
