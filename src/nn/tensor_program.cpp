#include "nn/tensor_program.hpp"

#include <bit>

#include "base/readable.hpp"
#include "nn/convolution/convolution.hpp"

namespace darkfield {
namespace {

// Kernels index with 32 bits.
constexpr std::size_t kMostFloats = (std::size_t{1} << 31) - 1;

}  // namespace

std::size_t batch_that_fits(const TensorPlan& plan, const BackendInfo& backend,
                            std::size_t wanted) {
  // A quarter of the memory, since scratch space can take twice as much as the tensors.
  const std::size_t bytes = std::min(backend.max_buffer_bytes, backend.memory_bytes / 4);
  if (plan.floats() > kMostFloats) {
    fail("the network's tensors take {} for one sample, and the limit is 8 GiB",
         readable_bytes(4.0 * plan.floats()));
  }
  std::size_t most = kMostFloats;
  for (const TensorPlan::Block& block : plan.blocks)
    most = std::min(most, kMostFloats / values_per_float(block.storage));
  return std::clamp<std::size_t>(std::min(bytes / sizeof(float), most) / plan.floats(), 1, wanted);
}

TensorProgram::TensorProgram(Backend& backend, const TensorPlan& plan,
                             const ProgramSettings& settings, const Observer& observer)
    : plan_(plan), work_(backend), states_(plan.steps.size()) {
  work_.batch = settings.batch;
  work_.precision = settings.precision;
  work_.spare_bytes = settings.spare_bytes;
  Array<float>& arena = owned_.emplace_back(backend);
  arena.reset(plan.arena_floats * settings.batch);
  for (const TensorPlan::Block& block : plan.blocks) {
    arrays_.push_back(block.offset ? &arena : &owned_.emplace_back(backend));
    if (!block.offset) arrays_.back()->reset(block.floats * settings.batch);
  }
  passes_[settings.batch] = bind(settings.batch, observer);
  work_.staging = {};
}

void TensorProgram::set_input(const InputBatch& input) {
  if (input.molecules.atoms.empty()) return arrays_[0]->upload(input.values);
  // Rounded up, so that batches of other molecules seldom allocate.
  work_.molecules.atoms.reset(std::bit_ceil(input.molecules.atoms.size()));
  work_.molecules.atoms.upload(input.molecules.atoms);
  work_.molecules.starts.upload(input.molecules.starts);
}

View TensorProgram::view(const TensorPlan::Home& home, std::size_t batch) const {
  const TensorPlan::Block& block = plan_.blocks[home.block];
  const std::size_t start =
      block.offset.value_or(0) * work_.batch * values_per_float(block.storage);
  View result{arrays_[home.block], start + home.channel, block.channels, home.shape, block.storage};
  result.shape.batch = batch;
  return result;
}

Binding TensorProgram::binding(std::size_t step, std::size_t batch, bool learning) {
  Binding made{work_, states_[step], {}, view(plan_.steps[step].output, batch), step, learning};
  for (const TensorPlan::Home& input : plan_.steps[step].inputs)
    made.in.push_back(view(input, batch));
  return made;
}

Pass TensorProgram::with_follower(std::size_t step, std::size_t batch) {
  using Follows = TensorPlan::Step::Follows;
  const TensorPlan::Step& next = plan_.steps[step + 1];
  if (next.follows == Follows::no) return {};
  return plan_.steps[step].op.as<Convolve>()->forward_with(binding(step, batch, false), next.op,
                                                           binding(step + 1, batch, false),
                                                           next.follows == Follows::among_others);
}

std::vector<Pass> TensorProgram::bind(std::size_t batch, const Observer& observer) {
  std::vector<Pass> passes;
  for (std::size_t step = 0; step < plan_.steps.size(); ++step) {
    observer.check_cancelled();
    const Pass both = step + 1 < plan_.steps.size() ? with_follower(step, batch) : nullptr;
    passes.push_back(both ? both : plan_.steps[step].op->forward(binding(step, batch, false)));
    if (both) passes.resize(++step + 1);
  }
  return passes;
}

void TensorProgram::run(std::size_t batch, Profile& profile) {
  constexpr std::size_t kMostBatchSizes = 32;  // each holds a kernel object for every launch
  if (!passes_.contains(batch)) {
    if (passes_.size() == kMostBatchSizes) passes_.erase(passes_.begin());
    passes_.emplace(batch, bind(batch, Observer()));
  }
  const std::vector<Pass>& passes = passes_.at(batch);
  for (std::size_t step = 0; step < passes.size(); ++step) run_step(passes[step], step, profile);
}

void TensorProgram::run_step(const Pass& pass, std::size_t step, Profile& profile,
                             std::string_view suffix) {
  if (!pass) return;
  if (!profile.detailed()) return pass();
  const Stopwatch watch;
  const double setup = profile.seconds(Profile::Kind::setup);
  pass();
  work_.backend.finish();
  const double building = profile.seconds(Profile::Kind::setup) - setup;
  profile.add(Profile::Kind::layer, plan_.steps[step].label + std::string(suffix),
              watch.seconds() - building);
}

}  // namespace darkfield
