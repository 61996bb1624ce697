// A planned graph bound to a backend: its weights are there, and running allocates nothing.
#pragma once

#include <deque>
#include <map>

#include "base/memory.hpp"
#include "base/observer.hpp"
#include "base/profile.hpp"
#include "nn/tensor_plan.hpp"

namespace darkfield {

// A network's input is either tensors or molecules.
struct InputBatch {
  HostArray<float> values;  // channels last
  MoleculeBatch molecules;
};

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

  std::size_t batch() const { return work_.batch; }
  // No more samples than the batch.
  void set_input(const InputBatch& input);
  // From the backend's own memory.
  void set_input(const Array<float>& values) {
    arrays_[0]->buffer().copy(values.buffer(), sizeof(float) * values.size(), 0);
  }
  void run(std::size_t batch, Profile& profile);
  const Array<float>& output(std::size_t index) const {
    return *arrays_[plan_.output_blocks[index]];
  }

  // The rest is for a TrainingProgram, which binds passes of its own.
  Workspace& workspace() { return work_; }
  View view(const TensorPlan::Home& home, std::size_t batch) const;
  Binding binding(std::size_t step, std::size_t batch, bool learning);
  // With a detailed profile, waits for the pass and records its time under the step's label.
  void run_step(const Pass& pass, std::size_t step, Profile& profile, std::string_view suffix = "");

 private:
  Pass with_follower(std::size_t step, std::size_t batch);
  // A step that is fused into the one before it has an empty pass.
  std::vector<Pass> bind(std::size_t batch, const Observer& observer);

  const TensorPlan& plan_;
  Workspace work_;
  std::deque<Array<float>> owned_;
  std::vector<Array<float>*> arrays_;                // of each block
  std::vector<std::shared_ptr<void>> states_;        // of each step
  std::map<std::size_t, std::vector<Pass>> passes_;  // by batch
};

}  // namespace darkfield
