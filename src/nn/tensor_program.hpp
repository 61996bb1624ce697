// A planned graph bound to a backend: its weights are there, and running allocates nothing.
#pragma once

#include "base/observer.hpp"
#include "nn/plan_runner.hpp"

namespace darkfield {

struct ProgramSettings {
  std::size_t batch;  // the largest
  Precision precision;
  std::size_t spare_bytes;  // for transformed weights and scratch space, in all
};

// The largest batch, up to `wanted`, whose tensors the backend can hold.
std::size_t batch_that_fits(const TensorPlan& plan, const BackendInfo& backend, std::size_t wanted);

class TensorProgram {
 public:
  // `plan` must outlive it.
  TensorProgram(Backend& backend, const TensorPlan& plan, const ProgramSettings& settings,
                const Observer& observer);

  // No more samples than the batch.
  void set_input(const InputBatch& input) { runner_.set_input(input); }
  void run(std::size_t batch, Profile& profile);
  const Array<float>& output(std::size_t index) const { return runner_.output(index); }

 private:
  void run_step(std::size_t index, std::size_t batch);

  const TensorPlan& plan_;
  PlanRunner runner_;
  Array<float> scratch_;
  std::vector<std::unique_ptr<BoundConvolution>> bound_;  // of each step
};

}  // namespace darkfield
