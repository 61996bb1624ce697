// The mean and standard deviation of each value over frames, in memory that does not grow.
#pragma once

#include <cstddef>
#include <span>

#include "base/memory.hpp"
#include "device/ranks.hpp"

namespace darkfield {

// Welford's update in float64, which keeps a small spread round a large mean.
class FrameStatistics {
 public:
  explicit FrameStatistics(bool with_deviation) : with_deviation_(with_deviation) {}

  void add(std::span<const float> frame);
  // Takes in the frames that `other` has seen, or those of all ranks, each of which has seen some.
  void add(const FrameStatistics& other);
  void pool(Ranks& ranks);

  void mean(std::span<float> out) const;
  // Divides by the number of frames, as numpy.std does.
  void deviation(std::span<float> out) const;

 private:
  void start(std::size_t count);

  bool with_deviation_;
  std::size_t frames_ = 0;
  HostArray<double> mean_;
  HostArray<double> squares_;
};

}  // namespace darkfield
