// What the self-tests of convolutions share.
#pragma once

#include "nn/reference.hpp"

namespace darkfield::selftest {

inline const Window kThree{.size = {1, 3, 3}, .before = {0, 1, 1}};

// Which engine and tile a layer gets depends on the device and its size, so `products` runs with
// each forced in turn, its depth whole or split.
void with_every_tile(const TensorTrial& trial, const std::function<void()>& products);

// Other layers' parameters before the layer under test, which must not change.
inline constexpr std::size_t kBefore = 5;

inline Values after_others(Values values) {
  values.insert(values.begin(), kBefore, 0.5);
  return values;
}

void check_weight_gradient(const TensorTrial& trial);
void check_depthwise_back(const TensorTrial& trial);
void check_input_gradient(const TensorTrial& trial);
void check_batch_sums(const TensorTrial& trial);
void check_unfold_back(const TensorTrial& trial);
void check_bias(const TensorTrial& trial);
void check_batch_norm(const TensorTrial& trial);

}  // namespace darkfield::selftest
