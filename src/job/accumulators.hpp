// Statistics over frames. Where devices or ranks share the frames, the pipeline merges them.
#pragma once

#include <cstddef>
#include <span>
#include <tuple>
#include <vector>

#include "base/memory.hpp"
#include "device/ranks.hpp"

namespace darkfield {

class Accumulator {
 public:
  virtual ~Accumulator() = default;

  // Merges in the corresponding accumulator of another copy of the pipeline.
  virtual void merge(const Accumulator& copy) = 0;
  // All-reduces over the ranks, each of which must have seen a frame.
  virtual void pool(Ranks& ranks) = 0;
};

struct Total final : Accumulator {
  void merge(const Accumulator& copy) override { value += dynamic_cast<const Total&>(copy).value; }
  void pool(Ranks& ranks) override { ranks.sum(std::span(&value, 1)); }

  double value = 0;
};

// Every copy of a pipeline must give `values` the same size before its first frame.
struct Totals final : Accumulator {
  void merge(const Accumulator& copy) override {
    const auto& other = dynamic_cast<const Totals&>(copy);
    for (std::size_t i = 0; i < values.size(); ++i) values[i] += other.values[i];
  }
  void pool(Ranks& ranks) override { ranks.sum(std::span(values)); }

  std::vector<double> values;
};

struct Largest final : Accumulator {
  void add(double other, std::size_t its_count = 0) {
    if (other >= value) std::tie(value, count) = std::pair(other, its_count);
  }
  void merge(const Accumulator& copy) override {
    const auto& other = dynamic_cast<const Largest&>(copy);
    add(other.value, other.count);
  }
  void pool(Ranks& ranks) override { value = ranks.largest(value); }

  double value = 0;
  std::size_t count = 0;  // the samples behind `value`; `pool` leaves it as this rank's
};

// The mean and standard deviation of each value, by Welford's update in float64, which stays
// accurate for a small spread about a large mean.
class FrameStatistics final : public Accumulator {
 public:
  // Call before the first frame.
  void keep_deviation() { with_deviation_ = true; }
  bool has_deviation() const { return with_deviation_; }

  void add(std::span<const float> frame) { add(frame, {}, 1); }
  // Several frames, by their means and their sums of squared deviations, which may be empty for 0.
  void add(std::span<const float> means, std::span<const float> squares, std::size_t frames);
  void merge(const Accumulator& copy) override;
  void pool(Ranks& ranks) override;
  void mean(std::span<float> out) const;
  // Divides by the number of frames, as numpy.std does.
  void deviation(std::span<float> out) const;
  // Leaves the mean in a stage's Map of values, and the deviation in another if it was kept.
  template <class Values>
  void finish(Values& values, Values& deviations) const {
    mean(values.mutable_host());
    if (!with_deviation_) return;
    deviations.reset(values.size());
    deviation(deviations.mutable_host());
  }

 private:
  template <class T>
  void combine(std::span<const T> means, std::span<const T> squares, std::size_t frames);

  bool with_deviation_ = false;
  std::size_t frames_ = 0;
  HostArray<double> mean_;
  HostArray<double> squares_;
};

}  // namespace darkfield
