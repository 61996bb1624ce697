// What running and training share: a plan's tensors on a backend, and its steps without weights.
#pragma once

#include <deque>

#include "base/memory.hpp"
#include "base/profile.hpp"
#include "device/backend.hpp"
#include "nn/tensor_plan.hpp"

namespace darkfield {

// A network takes one of the two.
struct InputBatch {
  HostArray<float> values;  // channels last
  MoleculeBatch molecules;
};

class PlanRunner {
 public:
  // `plan` must outlive it. `batch` is the largest.
  PlanRunner(Backend& backend, const TensorPlan& plan, std::size_t batch);

  void set_input(const InputBatch& input);
  View view(const TensorPlan::Home& home, std::size_t batch) const;
  const Array<float>& output(std::size_t index) const {
    return *arrays_[plan_.output_blocks[index]];
  }

  // For any step but a convolution or dropout.
  void run(std::size_t step, std::size_t batch);
  BoundCustom& custom(std::size_t step) const { return *customs_[step]; }
  // With its operands' views.
  Combination combination(std::size_t step, std::size_t batch) const;

  // Calls `work`. With a detailed profile, waits for it and records its time.
  void timed(Profile& profile, std::size_t step, std::string_view suffix,
             const std::function<void()>& work);

 private:
  Backend& backend_;
  const TensorPlan& plan_;
  std::size_t batch_;
  std::deque<Array<float>> owned_;
  std::vector<Array<float>*> arrays_;                  // of each block
  std::deque<Array<std::uint32_t>> tables_;            // of each step
  std::vector<std::unique_ptr<BoundCustom>> customs_;  // likewise
  MoleculeArrays molecules_;
};

template <class... Cases>
struct Overloaded : Cases... {
  using Cases::operator()...;
};
template <class... Cases>
Overloaded(Cases...) -> Overloaded<Cases...>;

}  // namespace darkfield
