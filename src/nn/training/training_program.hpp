// A plan for training bound to a backend: its forward and backward passes.
#pragma once

#include "base/observer.hpp"
#include "nn/convolution/input_gradient.hpp"
#include "nn/plan_runner.hpp"

namespace darkfield {

// Where a convolution's parameters lie. Its weights are [group][tap][channel][filter].
struct LayerParameters {
  std::size_t weights = 0;
  std::size_t biases = 0;  // as in Normalization
  bool batch_norm = false;
  bool frozen = false;
};

// Floats of one sample's tensors and gradients.
std::size_t training_floats(const TensorPlan& plan);

class TrainingProgram {
 public:
  // `layers` goes by node::Convolve::index. `plan` has one output. All must outlive the program.
  TrainingProgram(Backend& backend, const TensorPlan& plan, std::span<const LayerParameters> layers,
                  const Parameters& parameters, std::size_t batch, Precision precision,
                  Profile& profile);

  // To be called once the parameters have changed.
  void reload();
  void set_input(const InputBatch& input) { runner_.set_input(input); }

  // For `backward`, on a whole batch. `key` decides what is dropped and cropped.
  void forward(std::uint64_t key);
  // As inference would, on the first `batch` samples.
  void evaluate(std::size_t batch);
  const Array<float>& output() const { return runner_.output(0); }

  // Adds to the parameters' gradients.
  void backward(std::span<const float> output_gradient);

 private:
  struct Convolver {
    Normalization normalization;
    const LayerParameters& where;
    WeightLayout layout;
    std::unique_ptr<BoundConvolution> forward;
    std::unique_ptr<BoundWeightGradient> weight_gradient;  // null if frozen
    std::optional<InputGradient> input_gradient;
    Array<float> sums, kept;
  };

  void bind_convolver(std::size_t step, const LayerParameters& where, Precision precision);
  void run(std::size_t step, std::size_t batch, bool learning);
  Combination combination(std::size_t step) const;
  std::uint32_t dropout_key(std::size_t step) const;

  View gradient(const TensorPlan::Home& home) const;
  View dense(const Array<float>& array, Shape shape, std::size_t batch) const;
  // Has `set` write an input's share of its gradient, and adds that to the other readers' shares.
  void contribute(const TensorPlan::Home& input, const std::function<void(const View&)>& set);
  void run_back(std::size_t step);
  void convolve_back(std::size_t step);
  void combine_back(std::size_t step);

  Backend& backend_;
  const TensorPlan& plan_;
  const Parameters& parameters_;
  Profile& profile_;
  std::size_t batch_;
  std::uint64_t key_ = 0;
  PlanRunner runner_;
  std::vector<std::unique_ptr<Convolver>> convolvers_;  // of each step
  std::deque<Array<std::uint32_t>> inverses_;           // of each step that gathers
  std::deque<Array<float>> gradients_;                  // of each block; empty if none is needed
  std::vector<bool> has_gradient_;                      // so far in this pass
  Array<float> scratch_, share_, product_;
};

}  // namespace darkfield
