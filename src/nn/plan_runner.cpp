#include "nn/plan_runner.hpp"

#include <bit>

namespace darkfield {

PlanRunner::PlanRunner(Backend& backend, const TensorPlan& plan, std::size_t batch)
    : backend_(backend), plan_(plan), batch_(batch), molecules_(backend) {
  Array<float>& arena = owned_.emplace_back(backend);
  arena.reset(plan.arena_floats * batch);
  for (const TensorPlan::Block& block : plan.blocks) {
    arrays_.push_back(block.offset ? &arena : &owned_.emplace_back(backend));
    if (!block.offset) arrays_.back()->reset(block.floats * batch);
  }
  for (const TensorPlan::Step& step : plan.steps) {
    Array<std::uint32_t>& table = tables_.emplace_back(backend);
    const auto* own = std::get_if<node::Custom>(&step.op);
    customs_.push_back(own != nullptr ? own->bind(backend) : nullptr);
    if (const auto* gather = std::get_if<node::Gather>(&step.op)) table.upload(gather->sources());
    if (const auto* density = std::get_if<node::Density>(&step.op)) table.upload(density->channels);
  }
}

void PlanRunner::set_input(const InputBatch& input) {
  if (input.molecules.atoms.empty()) return arrays_[0]->upload(input.values);
  // Room to spare, so that batches of other molecules seldom allocate.
  molecules_.atoms.reset(std::bit_ceil(input.molecules.atoms.size()));
  molecules_.atoms.upload(input.molecules.atoms);
  molecules_.starts.upload(input.molecules.starts);
}

View PlanRunner::view(const TensorPlan::Home& home, std::size_t batch) const {
  const TensorPlan::Block& block = plan_.blocks[home.block];
  View result{arrays_[home.block], block.offset.value_or(0) * batch_ + home.channel, block.channels,
              home.shape};
  result.shape.batch = batch;
  return result;
}

Combination PlanRunner::combination(std::size_t step, std::size_t batch) const {
  const auto& inputs = plan_.steps[step].inputs;
  Combination c = std::get<node::Combine>(plan_.steps[step].op).combination;
  c.a.view = view(inputs[0], batch);
  if (inputs.size() > 1) c.b.view = view(inputs[1], batch);
  return c;
}

void PlanRunner::run(std::size_t step, std::size_t batch) {
  const View in = view(plan_.steps[step].inputs[0], batch),
             out = view(plan_.steps[step].output, batch);
  TensorOps& ops = backend_.ops<TensorOps>();
  std::visit(Overloaded{
                 [&](const node::Combine&) { ops.combine(combination(step, batch), out); },
                 [&](const node::MaxPool& pool) { ops.max_pool(in, pool.window, out); },
                 [&](const node::AveragePool&) { ops.average_pool(in, out); },
                 [&](const node::Softmax& s) { ops.softmax(in, s.groups, s.temperature, out); },
                 [&](const node::Gather&) { ops.gather(in, tables_[step], out); },
                 [&](const node::Coulomb& c) { ops.coulomb_grids(molecules_, c.grid, c.law, out); },
                 [&](const node::Density& d) {
                   ops.density_grids(molecules_, d.grid, d.width, tables_[step], out);
                 },
                 [&](const node::Custom&) { custom(step).forward(batch, *in.array, *out.array); },
                 [](const auto&) { throw std::logic_error("this step is not the plan runner's"); },
             },
             plan_.steps[step].op);
}

void PlanRunner::timed(Profile& profile, std::size_t step, std::string_view suffix,
                       const std::function<void()>& work) {
  if (!profile.detailed()) return work();
  const Stopwatch watch;
  const double setup = profile.seconds(Profile::Kind::setup);
  work();
  backend_.finish();
  const double building = profile.seconds(Profile::Kind::setup) - setup;
  profile.add(Profile::Kind::layer, plan_.steps[step].label + std::string(suffix),
              watch.seconds() - building);
}

}  // namespace darkfield
