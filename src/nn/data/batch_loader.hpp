// The order of training samples, and prefetching of the next batch while the backend computes.
#pragma once

#include <numeric>
#include <utility>

#include "base/random.hpp"
#include "base/read_ahead.hpp"
#include "base/threads.hpp"
#include "nn/data/dataset.hpp"

namespace darkfield {

// Each epoch is a Fisher-Yates shuffle keyed by the seed, so any position can be reached directly.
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

struct LoadedBatch {
  std::vector<Draw> draws;
  InputBatch input;
};

class BatchLoader {
 public:
  // The draws of batch n.
  using Order = std::function<std::vector<Draw>(std::size_t)>;

  BatchLoader(const Dataset& set, std::size_t sample_size, Order order)
      : set_(set), sample_size_(sample_size), order_(std::move(order)) {}

  bool is_large(std::size_t count) const { return count * sample_size_ > std::size_t{1} << 19; }
  // Whether a batch of `count` is loaded in the background.
  bool uses_threads(std::size_t count) const { return set_.reads_files() || is_large(count); }

  // Starts to load a batch. A small one in memory is copied at once.
  void start(std::size_t index) {
    if (started_ == index) return;
    loading_.drop();
    started_ = index;
    next_.draws = order_(index);
    const std::size_t count = next_.draws.size();
    next_.input.values.reset(count * sample_size_);
    next_.input.molecules.clear();
    const auto load = [this](std::size_t slot) { set_.fill(next_.draws[slot], slot, next_.input); };
    if (uses_threads(count)) return loading_.start(count, thread_count(), load);
    for (std::size_t slot = 0; slot < count; ++slot) load(slot);
  }

  // Valid until the next `take`. A file that cannot be read is an Error.
  const LoadedBatch& take(std::size_t index) {
    start(index);
    loading_.wait();
    started_.reset();
    std::swap(current_, next_);
    return current_;
  }
  const LoadedBatch& taken() const { return current_; }

 private:
  const Dataset& set_;
  std::size_t sample_size_;
  Order order_;
  std::optional<std::size_t> started_;
  LoadedBatch current_, next_;
  ReadAhead loading_;
};

}  // namespace darkfield
