// A stable counting sort on all threads, so the order does not depend on their number.
#pragma once

#include <array>
#include <cstdint>
#include <numeric>
#include <utility>
#include <vector>

#include "base/geometry.hpp"
#include "base/memory.hpp"
#include "base/threads.hpp"

namespace darkfield {

// It keeps its work space.
class CountingSort {
 public:
  static constexpr std::size_t kBuckets = 256;

  // `key_of(i)` is below `keys`. `place(bucket, first, end)` is called once for each bucket's range
  // of `order`, as soon as that range is final.
  //
  // Two passes: chunks of items are scattered into buckets of consecutive keys, then each bucket is
  // sorted on its own. One thread with few items needs only the second.
  template <class Key, class Place>
  void sort(std::size_t count, std::size_t keys, const Key& key_of, const Place& place) {
    constexpr std::size_t kWorthSharing = 8192, kFitsCache = 300'000;
    const std::size_t runs = count > kWorthSharing ? thread_count() : 1;
    const std::size_t per_run = ceil_div(count, runs);
    int shift = 0;
    while ((keys - 1) >> shift >= kBuckets) ++shift;

    keys_.reset(count);
    order_.reset(count);
    starts_.reset(keys + 1);
    if (runs == 1 && count < kFitsCache) {
      std::ranges::fill(starts_, 0);
      for (std::size_t i = 0; i < count; ++i) ++starts_[keys_[i] = key_of(i)];
      std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
      for (std::size_t i = count; i-- > 0;) order_[--starts_[keys_[i]]] = i;
      for (std::size_t bucket = 0; bucket < kBuckets; ++bucket)
        place(bucket, starts_[std::min(keys, bucket << shift)],
              starts_[std::min(keys, (bucket + 1) << shift)]);
      return;
    }
    by_bucket_.reset(count);
    std::vector<std::array<std::uint32_t, kBuckets>> next(runs);
    parallel_for_evenly(runs, [&](std::size_t run) {
      for (std::size_t i = run * per_run; i < std::min(count, (run + 1) * per_run); ++i)
        ++next[run][(keys_[i] = key_of(i)) >> shift];
    });

    std::array<std::uint32_t, kBuckets + 1> bucket_start{};
    for (std::size_t bucket = 0; bucket < kBuckets; ++bucket) {
      std::uint32_t at = bucket_start[bucket];
      for (auto& counts : next) at += std::exchange(counts[bucket], at);
      bucket_start[bucket + 1] = at;
    }
    parallel_for_evenly(runs, [&](std::size_t run) {
      for (std::size_t i = run * per_run; i < std::min(count, (run + 1) * per_run); ++i)
        by_bucket_[next[run][keys_[i] >> shift]++] = {static_cast<std::uint32_t>(i), keys_[i]};
    });

#pragma omp parallel for schedule(dynamic, 2) if (runs > 1)
    for (std::size_t bucket = 0; bucket < kBuckets; ++bucket) {
      const std::size_t first = std::min(keys, bucket << shift);
      const std::size_t last = std::min(keys, (bucket + 1) << shift);
      const std::uint32_t from = bucket_start[bucket], to = bucket_start[bucket + 1];
      std::fill(starts_.data() + first, starts_.data() + last, 0);
      for (std::uint32_t i = from; i < to; ++i) ++starts_[by_bucket_[i].key];
      // Each entry becomes its key's end, and walks back to the start as the items are placed.
      std::uint32_t end = from;
      for (std::size_t key = first; key < last; ++key) starts_[key] = end += starts_[key];
      for (std::uint32_t i = to; i-- > from;)
        order_[--starts_[by_bucket_[i].key]] = by_bucket_[i].item;
      place(bucket, from, to);
    }
    starts_[keys] = count;
  }

  // The items in the order of their keys. Key k has those from starts()[k] up to starts()[k + 1].
  const HostArray<std::uint32_t>& order() const {
    return order_;
  }
  const HostArray<std::uint32_t>& starts() const {
    return starts_;
  }

 private:
  struct Keyed {
    std::uint32_t item, key;
  };
  HostArray<std::uint32_t> keys_, order_, starts_;
  HostArray<Keyed> by_bucket_;
};

}  // namespace darkfield
