#include "nn/tensor_program.hpp"

#include "base/readable.hpp"
#include "nn/convolution/convolution.hpp"

namespace darkfield {
namespace {

// Kernels index with 32 bits.
constexpr std::size_t kMostFloats = (std::size_t{1} << 31) - 1;

}  // namespace

std::size_t batch_that_fits(const TensorPlan& plan, const BackendInfo& backend,
                            std::size_t wanted) {
  // A quarter of the memory, since scratch space can take as much again, twice over.
  const std::size_t bytes = std::min(backend.max_buffer_bytes, backend.memory_bytes / 4);
  if (plan.floats() > kMostFloats) {
    fail("the network's tensors take {} for one sample, and the limit is 8 GiB",
         readable_bytes(4.0 * plan.floats()));
  }
  return std::clamp<std::size_t>(std::min(bytes / sizeof(float), kMostFloats) / plan.floats(), 1,
                                 wanted);
}

TensorProgram::TensorProgram(Backend& backend, const TensorPlan& plan,
                             const ProgramSettings& settings, const Observer& observer)
    : plan_(plan),
      runner_(backend, plan, settings.batch),
      scratch_(backend),
      bound_(plan.steps.size()) {
  FilterValues values;
  std::size_t spare = settings.spare_bytes, scratch = 0;
  for (std::size_t i = 0; i < plan.steps.size(); ++i) {
    observer.check_cancelled();
    const auto* convolve = std::get_if<node::Convolve>(&plan.steps[i].op);
    if (convolve == nullptr) continue;
    Convolution c = convolve->convolution;
    c.in.batch = c.out.batch = settings.batch;
    c.precision = settings.precision;
    convolve->load(values);
    const std::size_t plain = backend.bytes_held() + sizeof(float) * values.weights.size();
    bound_[i] = bind_convolution(backend, c, {values.weights, values.bias},
                                 backend.info().tuning.of<NetworkTuning>().convolution, spare);
    // All steps share the scratch space, so what it has stays spare for the next.
    scratch = std::max(scratch, bound_[i]->scratch());
    spare -= std::min(spare, std::max(backend.bytes_held(), plain) - plain);
  }
  scratch_.reset(scratch);
}

void TensorProgram::run_step(std::size_t index, std::size_t batch) {
  if (!bound_[index]) return runner_.run(index, batch);
  const TensorPlan::Step& step = plan_.steps[index];
  const View residual = runner_.view(step.inputs.back(), batch);
  bound_[index]->run(runner_.view(step.inputs[0], batch),
                     step.inputs.size() > 1 ? &residual : nullptr, runner_.view(step.output, batch),
                     scratch_);
}

void TensorProgram::run(std::size_t batch, Profile& profile) {
  for (std::size_t index = 0; index < plan_.steps.size(); ++index)
    runner_.timed(profile, index, "", [&] { run_step(index, batch); });
}

}  // namespace darkfield
