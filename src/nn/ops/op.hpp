// A tensor operator, and what it is given to bind itself to a backend.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <vector>

#include "device/backend.hpp"
#include "nn/data/molecule_batch.hpp"
#include "nn/ops/view.hpp"

namespace darkfield {

// Work with its kernels and arguments fixed. Calling it enqueues the work on the backend.
using Pass = std::function<void()>;

// Empty passes are left out.
inline Pass in_order(std::vector<Pass> passes) {
  std::erase_if(passes, [](const Pass& pass) { return !pass; });
  return [passes = std::move(passes)] {
    for (const Pass& pass : passes) pass();
  };
}

struct FilterValues {
  std::vector<float> weights;
  std::vector<float> bias;
};

// What all operators of one program share.
struct Workspace {
  explicit Workspace(Backend& on) : backend(on), molecules(on), scratch(on), temporary(on) {
    scratch.reset(0);
  }

  Backend& backend;
  std::size_t batch = 1;  // the largest
  Precision precision = Precision::fp32;
  std::size_t spare_bytes = 0;  // left for transformed weights and scratch space
  MoleculeArrays molecules;     // the input, if it is no tensor
  // Not preserved between operators. Binding may `grow` them.
  Array<float> scratch, temporary;
  FilterValues staging;   // for one layer's weights on their way to the backend
  std::uint64_t key = 0;  // seeds dropout and crops in the current training batch
  std::multimap<std::size_t, Pass>
      reloads;  // by step, for when the learned parameters have changed
};

// One operator's tensors, for one size of batch.
struct Binding {
  Workspace& work;
  std::shared_ptr<void>& state;
  std::vector<View> in;
  View out;
  std::size_t step = 0;  // its place in the program
  bool learning = false;
  View out_gradient = {};  // in the backward pass

  // The operator's state, such as its weights: made once, and shared by all its bindings.
  template <class Make>
  auto& kept(const Make& make) const {
    if (!state) state = make();
    return *static_cast<decltype(make().get())>(state.get());
  }
};

struct BatchSums;

struct GradientTarget {
  View to;
  View addend = {};  // may be `to` itself
  BatchSums* sums = nullptr;
};

// An operator with its options. It is planned with no device, and bound for each size of batch.
class Op {
 public:
  virtual ~Op() = default;

  virtual Pass forward(const Binding& binding) const = 0;
  // What the backward passes of all inputs share. It may change `out_gradient` in place.
  virtual Pass before_backward(const Binding& /*binding*/) const { return {}; }
  // Overwrites `to` with the gradient of input `index`. Empty if the operator has no gradient.
  virtual Pass backward(const Binding& /*binding*/, std::size_t /*index*/,
                        const View& /*to*/) const {
    return {};
  }
  // The same in one pass with more to do, or empty.
  virtual Pass backward_onto(const Binding& /*binding*/, std::size_t /*index*/,
                             const GradientTarget& /*target*/) const {
    return {};
  }
  // What the pass that completes its output's gradient might take over from `before_backward`.
  virtual BatchSums* gradient_sums(const Binding& /*binding*/) const { return nullptr; }
  // Whether, after `before_backward`, `out_gradient` is that input's gradient as it stands.
  virtual bool passes_through(const Binding& /*binding*/, std::size_t /*index*/) const {
    return false;
  }

  // Of one sample.
  virtual double flops(const Shape& out) const { return static_cast<double>(out.sample_size()); }
  virtual std::size_t weight_bytes() const { return 0; }
};

// For an operator that is a kernel on each backend. `Self` has forward_on_cpu and
// forward_on_opencl, and may have the same pair for backward. One that is missing fails to link.
template <class Self>
class DeviceOp : public Op {
 public:
  Pass forward(const Binding& binding) const override {
    if constexpr (kWithOpenCl) {
      if (opencl::Device* device = binding.work.backend.opencl())
        return self().forward_on_opencl(*device, binding);
    }
    return self().forward_on_cpu(binding);
  }

  Pass backward(const Binding& binding, std::size_t /*index*/, const View& to) const override {
    if constexpr (requires { &Self::backward_on_cpu; }) {
      if constexpr (kWithOpenCl) {
        if (opencl::Device* device = binding.work.backend.opencl())
          return self().backward_on_opencl(*device, binding, to);
      }
      return self().backward_on_cpu(binding, to);
    }
    return {};
  }

 protected:
  // For an operator whose backward pass is a forward pass, from the output's gradient to `to`.
  static Binding reversed(Binding binding, const View& to) {
    binding.in = {binding.out_gradient};
    binding.out = to;
    return binding;
  }

 private:
  const Self& self() const { return static_cast<const Self&>(*this); }
};

template <class T>
std::shared_ptr<Array<T>> uploaded(Allocator& allocator, const std::vector<T>& values) {
  auto array = std::make_shared<Array<T>>(allocator);
  array->upload(values);
  return array;
}

// An operator's sections and checks. See nn/layer.hpp.
struct Operator;

}  // namespace darkfield
