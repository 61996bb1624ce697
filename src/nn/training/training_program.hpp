// A plan for training bound to a backend: its forward and backward passes.
#pragma once

#include "nn/convolution/learned_convolution.hpp"
#include "nn/tensor_program.hpp"

namespace darkfield {

// Floats of one sample's tensors and gradients.
std::size_t training_floats(const TensorPlan& plan);

class TrainingProgram {
 public:
  // `layers` is indexed by Convolve::index. `plan` has one output. `parameters` must outlive this.
  TrainingProgram(Backend& backend, const TensorPlan& plan, std::span<const LayerParameters> layers,
                  const Parameters& parameters, std::size_t batch, Precision precision,
                  Profile& profile);

  // Has the next pass repack the weights. Call it whenever the parameters have changed.
  void reload() { is_stale_ = true; }
  void set_input(const InputBatch& input) { program_.set_input(input); }
  // Where a later batch may be sent once a forward pass is done, to be made the input afterwards.
  Buffer& next_input();
  void use_sent_input() { program_.set_input(sent_); }

  // The training pass, on a whole batch. `key` seeds dropout and crops.
  void forward(std::uint64_t key);
  // The inference pass, on the first `batch` samples.
  void evaluate(std::size_t batch);
  const Array<float>& output() const { return program_.output(0); }

  // Adds to the parameters' gradients.
  void backward(std::span<const float> output_gradient);

 private:
  // A block's gradient, while the backward pass is bound.
  struct Gathered {
    bool is_set = false;
    std::optional<View>
        elsewhere;  // the gradient so far, if it is not yet in the block's own array
  };

  // Binds each step's backward pass, from the last to the first.
  void bind_backward();
  Pass add_share(const Binding& binding, std::size_t index, Gathered& gathered);
  BatchSums* sums_completed_by(std::size_t step, std::size_t index);
  Pass settle(Gathered& gathered, std::size_t block);
  void repack(std::size_t step);
  View gradient(const TensorPlan::Home& home) const;

  Profile& profile_;
  bool is_stale_ = true;
  // A block needs a gradient only from the steps after this one. The block of a concatenation may
  // be read earlier, while it holds only values that no weight affects.
  std::vector<std::size_t> first_learned_;
  TensorPlan plan_;  // with learned convolutions
  TensorProgram program_;
  std::deque<Array<float>> gradients_;  // of each block
  Array<float> sent_;
  Array<float> share_;                    // one reader's share of a gradient
  std::vector<Pass> forward_, backward_;  // of each step
};

}  // namespace darkfield
