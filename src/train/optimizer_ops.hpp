// Operators on flat arrays of parameters. Sums have a fixed order, so a run repeats bit for bit.
#pragma once

#include <cstdint>

#include "device/backend.hpp"

namespace darkfield {

// All of an objective's values, trainable or not, in one flat array, and their gradients.
struct Parameters {
  explicit Parameters(Allocator& allocator) : values(allocator), gradients(allocator) {}
  Array<float> values;
  Array<float> gradients;
};

// One step of an optimiser, on g = gradient_scale * gradient + decay * value.
//   SGD:  first = momentum * first + g;  value -= rate * first
//   Adam: first and second are moving averages of g and g², and
//         value = keep * value - rate * first / (√(second * second_scale) + epsilon)
struct Update {
  std::int32_t adam = 0;
  float rate = 0;
  float gradient_scale = 1;
  float decay = 0;
  float momentum = 0;
  float second_momentum = 0;
  float second_scale = 1;
  float epsilon = 0;
  float keep = 1;
};

class OptimizerOps {
 public:
  static std::unique_ptr<OptimizerOps> on_cpu(Backend& backend);
  static std::unique_ptr<OptimizerOps> on_opencl(opencl::Device& device);
  virtual ~OptimizerOps() = default;

  virtual void clear(const Array<float>& values) = 0;
  virtual void scale(const Array<float>& values, float factor) = 0;
  virtual double sum_of_squares(const Array<float>& values) = 0;
  // SGD leaves `second` alone.
  virtual void update(const Update& update, std::size_t first_value, std::size_t count,
                      const Parameters& parameters, const Array<float>& first,
                      const Array<float>& second) = 0;
};

}  // namespace darkfield
