#include "nn/fusion.hpp"

#include <map>

#include "nn/convolution/convolution.hpp"
#include "nn/ops/combine.hpp"
#include "nn/ops/dropout.hpp"
#include "nn/ops/max_pool.hpp"

namespace darkfield {
namespace {

using Home = TensorPlan::Home;
using Step = TensorPlan::Step;

bool overlap(const Home& a, const Home& b) {
  return a.block == b.block && a.channel < b.channel + b.shape.channels &&
         b.channel < a.channel + a.shape.channels;
}

bool can_follow(std::span<const Step> steps, std::size_t leader, std::size_t index) {
  const Step& step = steps[index];
  const Home &made = steps[leader].output, &read = step.inputs[0];
  if (steps[leader].op.as<Convolve>() == nullptr ||
      steps[leader + 1].follows != Step::Follows::no || made.block != read.block ||
      made.channel != read.channel || made.shape != read.shape)
    return false;
  std::vector<Shape> shapes;
  for (const Home& input : step.inputs) shapes.push_back(input.shape);
  const auto makes_second_input = [&](const Step& other) {
    return step.inputs.size() > 1 && overlap(other.output, step.inputs[1]);
  };
  return as_follower(step.op, shapes, step.output.shape) &&
         std::ranges::none_of(steps.subspan(leader, index - leader), makes_second_input);
}

}  // namespace

std::vector<std::size_t> count_readers(const TensorGraph& graph,
                                       std::span<const std::size_t> outputs) {
  std::vector<std::size_t> readers(graph.size());
  for (const std::size_t output : outputs) ++readers[output];
  for (std::size_t i = graph.size(); i-- > 0;) {
    for (const std::size_t input : graph[i].inputs) readers[input] += readers[i] > 0 ? 1 : 0;
  }
  return readers;
}

void bypass_dropout(TensorGraph& graph, std::vector<std::size_t>& outputs) {
  const auto bypass = [&](std::size_t& i) {
    if (is<Dropout>(graph[i])) i = graph[i].inputs[0];
  };
  for (TensorNode& n : graph) std::ranges::for_each(n.inputs, bypass);
  std::ranges::for_each(outputs, bypass);
}

void fuse_residuals(TensorGraph& graph, std::span<const std::size_t> outputs, Purpose purpose) {
  const std::vector<std::size_t> readers = count_readers(graph, outputs);
  for (TensorNode& sum : graph) {
    if (!is<Combine>(sum) || sum.inputs.size() != 2) continue;
    const std::array shapes{graph[sum.inputs[0]].shape, graph[sum.inputs[1]].shape};
    const std::optional<FusedOutputs> adding = as_follower(sum.op, shapes, sum.shape);
    const bool is_plain = shapes[1] == sum.shape;
    if (!adding || !(purpose == Purpose::training ? is_rectifier(adding->last) : is_plain))
      continue;
    for (std::size_t side = 0; side < (is_plain ? 2 : 1); ++side) {
      const TensorNode& source = graph[sum.inputs[side]];
      if (!is<Convolve>(source) || source.inputs.size() > 1 || readers[sum.inputs[side]] != 1)
        continue;
      auto fused = *source.op.as<Convolve>();
      fused.convolution.last = adding->last;
      fused.convolution.residual_step = adding->residual_step;
      sum = {fused,
             {source.inputs[0], sum.inputs[1 - side]},
             sum.shape,
             source.label + " + " + sum.label};
      break;
    }
  }
}

void nest_pools(TensorGraph& graph) {
  // Of each tensor, its widest such pool so far: the node, and how far that reaches.
  std::map<std::size_t, std::pair<std::size_t, Size3>> widest;
  for (std::size_t i = 0; i < graph.size(); ++i) {
    const auto* pool = graph[i].op.as<MaxPool>();
    if (pool == nullptr || graph[i].shape != graph[graph[i].inputs[0]].shape) continue;
    const Window own = pool->window;
    const auto found = widest.find(graph[i].inputs[0]);
    const auto [from, reach] =
        found != widest.end() ? found->second : std::pair(graph[i].inputs[0], Size3{});
    Window rest;
    bool nests = true;
    for (int a = 0; a < 3; ++a) {
      nests = nests && own.stride[a] == 1 && own.size[a] == 2 * own.before[a] + 1 &&
              own.before[a] >= reach[a];
      rest.before[a] = own.before[a] - reach[a];
      rest.size[a] = 2 * rest.before[a] + 1;
    }
    if (!nests) continue;
    widest[graph[i].inputs[0]] = {i, own.before};
    graph[i] = {MaxPool(rest), {from}, graph[i].shape, graph[i].label};
  }
}

void pool_before_joining(TensorGraph& graph, std::vector<std::size_t>& outputs) {
  const std::vector<std::size_t> readers = count_readers(graph, outputs);
  TensorGraph rewritten;
  std::vector<std::size_t> moved;
  for (TensorNode n : graph) {
    const bool pools_join =
        is<MaxPool>(n) && is<Join>(graph[n.inputs[0]]) && readers[n.inputs[0]] == 1 &&
        as_follower(n.op, {&graph[n.inputs[0]].shape, 1}, n.shape) &&
        std::ranges::all_of(graph[n.inputs[0]].inputs,
                            [&](std::size_t part) { return is<Convolve>(graph[part]); });
    for (std::size_t& input : n.inputs) input = moved[input];
    if (pools_join) {
      n.inputs = rewritten[n.inputs[0]].inputs;
      for (std::size_t& part : n.inputs) {
        Shape shape = n.shape;
        shape.channels = rewritten[part].shape.channels;
        rewritten.push_back({n.op, {part}, shape, n.label});
        part = rewritten.size() - 1;
      }
      n.op = Join();
    }
    moved.push_back(rewritten.size());
    rewritten.push_back(std::move(n));
  }
  for (std::size_t& output : outputs) output = moved[output];
  graph = std::move(rewritten);
}

void attach_followers(TensorPlan& plan) {
  std::vector<Step>& steps = plan.steps;
  for (std::size_t index = 0; index < steps.size(); ++index) {
    for (std::size_t leader = 0; leader < index && !steps[index].inputs.empty(); ++leader) {
      if (!can_follow(steps, leader, index)) continue;
      const Home made = steps[leader].output;
      auto reads = std::ranges::count(plan.output_blocks, made.block);
      for (const Step& step : steps)
        reads += std::ranges::count_if(step.inputs,
                                       [&](const Home& input) { return overlap(input, made); });
      steps[index].follows = reads > 1 ? Step::Follows::among_others : Step::Follows::alone;
      std::rotate(&steps[leader + 1], &steps[index], &steps[index] + 1);
      break;
    }
  }
}

}  // namespace darkfield
