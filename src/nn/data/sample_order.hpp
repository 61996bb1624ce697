// The order in which training meets its samples.
#pragma once

#include <numeric>
#include <utility>

#include "base/random.hpp"
#include "nn/data/dataset.hpp"

namespace darkfield {

// Every sample once in each epoch. Where a place in that sequence falls follows from the seed.
class SampleOrder {
 public:
  SampleOrder(std::size_t samples, std::uint64_t seed, bool shuffle)
      : order_(samples), seed_(seed), shuffle_(shuffle) {}

  Draw at(std::size_t place) {
    if (const std::size_t epoch = place / order_.size(); epoch != std::exchange(epoch_, epoch)) {
      std::iota(order_.begin(), order_.end(), 0);
      Random random{seed_, 'o', epoch};
      for (std::size_t left = order_.size(); shuffle_ && left > 1; --left)
        std::swap(order_[left - 1], order_[random.below(left)]);
    }
    return {order_[place % order_.size()], Random{seed_, 'a', place}.next()};
  }

 private:
  std::vector<std::size_t> order_;
  std::uint64_t seed_;
  bool shuffle_;
  std::size_t epoch_ = SIZE_MAX;
};

}  // namespace darkfield
