#include "nn/tensor_plan.hpp"

#include <algorithm>
#include <numeric>

#include "nn/fusion.hpp"
#include "nn/ops/combine.hpp"
#include "nn/ops/custom.hpp"
#include "nn/ops/softmax.hpp"

namespace darkfield {
namespace {

// Assigns arena offsets by liveness, greedily by size: the largest block first, each at the lowest
// offset that is free for its whole lifetime. Blocks that are `apart` get arrays of their own.
void pack_arena(TensorPlan& plan, const std::vector<bool>& apart) {
  constexpr std::size_t kAlignment = 64;
  struct Life {
    std::size_t first = SIZE_MAX, last = 0;
  };
  std::vector<Life> lives(plan.blocks.size());
  for (std::size_t at = 0; at < plan.steps.size(); ++at) {
    Life& written = lives[plan.steps[at].output.block];
    const bool follows = plan.steps[at].follows != TensorPlan::Step::Follows::no;
    written = {std::min(written.first, follows ? at - 1 : at), at};
    for (const TensorPlan::Home& input : plan.steps[at].inputs) lives[input.block].last = at;
  }
  std::vector<std::size_t> order(plan.blocks.size()), placed;
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(),
                           [&](std::size_t b) { return plan.blocks[b].floats; });
  const auto offset_of = [&](std::size_t b) { return plan.blocks[b].offset.value(); };
  for (const std::size_t b : order) {
    if (apart[b]) continue;
    std::size_t offset = 0;
    for (const std::size_t other : placed) {
      if (lives[other].last < lives[b].first || lives[b].last < lives[other].first) continue;
      if (offset + plan.blocks[b].floats <= offset_of(other)) break;
      offset = std::max(offset, round_up(offset_of(other) + plan.blocks[other].floats, kAlignment));
    }
    plan.blocks[b].offset = offset;
    plan.arena_floats = std::max(plan.arena_floats, offset + plan.blocks[b].floats);
    placed.insert(std::ranges::upper_bound(placed, offset, {}, offset_of), b);
  }
}

// Aliasing: which node owns a node's memory. A slice is a view of its input. An input of a
// concatenation is written in place there, unless it is already a view of something else.
struct Alias {
  std::size_t owner;
  std::size_t channel = 0;
};

std::vector<Alias> find_aliases(const TensorGraph& graph, const std::vector<std::size_t>& readers,
                                std::span<const std::size_t> outputs) {
  std::vector<Alias> aliases;
  for (std::size_t i = 0; i < graph.size(); ++i) {
    aliases.push_back({i});
    if (readers[i] == 0) continue;
    if (const auto* slice = graph[i].op.as<Slice>())
      aliases[i] = {graph[i].inputs[0], slice->first_channel};
    if (!is<Join>(graph[i])) continue;
    std::size_t channel = 0;
    for (const std::size_t input : graph[i].inputs) {
      const bool is_free =
          input != 0 && aliases[input].owner == input && std::ranges::count(outputs, input) == 0;
      if (is_free) aliases[input] = {i, channel};
      channel += graph[input].shape.channels;
    }
  }
  return aliases;
}

}  // namespace

std::size_t TensorPlan::floats() const {
  std::size_t total = arena_floats;
  for (const Block& block : blocks) total += block.offset ? 0 : block.floats;
  return total;
}

TensorPlan plan_tensors(TensorGraph graph, std::span<const std::size_t> outputs, Purpose purpose,
                        const PlanTarget& target) {
  std::vector<std::size_t> kept(outputs.begin(), outputs.end());
  if (purpose == Purpose::running) {
    bypass_dropout(graph, kept);
    nest_pools(graph);
  }
  // An output is fetched as one run of memory, which a slice is not.
  for (std::size_t& output : kept) {
    if (!is<Slice>(graph[output])) continue;
    graph.push_back({Combine(), {output}, graph[output].shape, graph[output].label});
    output = graph.size() - 1;
  }
  if (purpose == Purpose::running || target.on_opencl) fuse_residuals(graph, kept, purpose);
  const bool has_followers = purpose == Purpose::running && target.on_opencl;
  if (has_followers) pool_before_joining(graph, kept);
  const std::vector<std::size_t> readers = count_readers(graph, kept);
  const std::vector<Alias> aliases = find_aliases(graph, readers, kept);

  const auto owner_of = [&](std::size_t i) {
    while (aliases[i].owner != i) i = aliases[i].owner;
    return i;
  };
  // Of each node that owns memory: whether it has an array of its own, and whether it is in fp32.
  std::vector<bool> own_array(graph.size()), wide(graph.size());
  own_array[0] = true;
  for (const std::size_t output : kept) own_array[output] = true;
  for (std::size_t i = 1; i < graph.size(); ++i) {
    if (readers[i] == 0) continue;
    if (is<Custom>(graph[i])) own_array[i] = own_array[graph[i].inputs[0]] = true;
    if (is<Softmax>(graph[i])) wide[owner_of(graph[i].inputs[0])] = true;
  }

  TensorPlan plan;
  std::vector<std::size_t> block_of(graph.size());
  std::vector<bool> apart;
  for (std::size_t i = 0; i < graph.size(); ++i) {
    if (aliases[i].owner != i || (readers[i] == 0 && i != 0)) continue;
    block_of[i] = plan.blocks.size();
    const Storage own = own_array[i] || wide[i] ? Storage::float32 : target.storage;
    plan.blocks.push_back(
        {graph[i].shape.channels, own, floats_for(graph[i].shape.sample_size(), own), {}});
    apart.push_back(purpose == Purpose::training || own_array[i]);
  }
  const auto home_of = [&](std::size_t i) {
    TensorPlan::Home home{block_of[owner_of(i)], 0, graph[i].shape};
    for (; aliases[i].owner != i; i = aliases[i].owner) home.channel += aliases[i].channel;
    return home;
  };

  for (std::size_t i = 1; i < graph.size(); ++i) {
    const TensorNode& n = graph[i];
    if (readers[i] == 0 || is<Slice>(n)) continue;
    std::vector<TensorPlan::Home> inputs;
    for (const std::size_t input : n.inputs) inputs.push_back(home_of(input));
    TensorPlan::Home to = home_of(i);
    if (!is<Join>(n)) {
      plan.steps.push_back({n.op, inputs, to, n.label});
      continue;
    }
    for (const TensorPlan::Home& from : inputs) {
      to.shape = from.shape;
      if (from.block != to.block || from.channel != to.channel)
        plan.steps.push_back({Combine(), {from}, to, n.label});
      to.channel += from.shape.channels;
    }
  }
  for (const std::size_t output : kept) plan.output_blocks.push_back(block_of[output]);
  if (has_followers) attach_followers(plan);
  pack_arena(plan, apart);
  return plan;
}

}  // namespace darkfield
