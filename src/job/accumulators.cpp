#include "job/accumulators.hpp"

#include <algorithm>
#include <cmath>

#include "base/geometry.hpp"
#include "base/threads.hpp"

namespace darkfield {

// Chan's pairwise update of the mean and the sum of squared deviations.
template <class T>
void FrameStatistics::combine(std::span<const T> means, std::span<const T> squares,
                              std::size_t frames) {
  const std::size_t count = means.size();
  const bool is_first = frames_ == 0;
  mean_.reset(count);
  squares_.reset(with_deviation_ ? count : 0);
  const double share = static_cast<double>(frames) / static_cast<double>(frames_ + frames);
  const double weight = static_cast<double>(frames_) * share;
  frames_ += frames;
  parallel_for(ceil_div(count, kWorthThreads), [&](std::size_t block) {
    const std::size_t first = block * kWorthThreads,
                      length = std::min(kWorthThreads, count - first);
    const T* const more = &means[first];
    double* const own = &mean_[first];
    if (is_first) std::fill_n(own, length, 0);
    for (std::size_t i = 0; with_deviation_ && i < length; ++i) {
      squares_[first + i] = (is_first ? 0 : squares_[first + i]) +
                            (squares.empty() ? 0 : squares[first + i]) +
                            (more[i] - own[i]) * (more[i] - own[i]) * weight;
    }
#pragma omp simd
    for (std::size_t i = 0; i < length; ++i) own[i] += (more[i] - own[i]) * share;
  });
}

void FrameStatistics::add(std::span<const float> means, std::span<const float> squares,
                          std::size_t frames) {
  combine(means, squares, frames);
}

void FrameStatistics::merge(const Accumulator& copy) {
  const auto& other = dynamic_cast<const FrameStatistics&>(copy);
  if (other.frames_ > 0) combine<double>(other.mean_, other.squares_, other.frames_);
}

void FrameStatistics::pool(Ranks& ranks) {
  const auto own = static_cast<double>(frames_);
  double total = own;
  ranks.sum(std::span(&total, 1));
  frames_ = static_cast<std::size_t>(total);
  // A block at a time, to avoid a second full-size array.
  constexpr std::size_t kBlock = std::size_t{1} << 20;
  HostArray<double> pooled;
  for (std::size_t first = 0; first < mean_.size(); first += kBlock) {
    pooled.reset(std::min(kBlock, mean_.size() - first));
    for (std::size_t i = 0; i < pooled.size(); ++i) pooled[i] = mean_[first + i] * (own / total);
    ranks.sum(std::span<double>(pooled));
    for (std::size_t i = 0; i < pooled.size(); ++i) {
      const double gap = mean_[first + i] - pooled[i];
      if (with_deviation_) squares_[first + i] += own * gap * gap;
      mean_[first + i] = pooled[i];
    }
  }
  ranks.sum(std::span<double>(squares_));
}

void FrameStatistics::mean(std::span<float> out) const {
  std::ranges::transform(mean_, out.begin(), [](double mean) { return static_cast<float>(mean); });
}

void FrameStatistics::deviation(std::span<float> out) const {
  std::ranges::transform(squares_, out.begin(), [&](double squares) {
    return static_cast<float>(std::sqrt(squares / static_cast<double>(frames_)));
  });
}

}  // namespace darkfield
