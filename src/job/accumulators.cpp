#include "job/accumulators.hpp"

#include <algorithm>
#include <cmath>

#include "base/threads.hpp"

namespace darkfield {

void FrameStatistics::start(std::size_t count) {
  mean_.reset(count);
  squares_.reset(with_deviation_ ? count : 0);
  std::ranges::fill(mean_, 0.0);
  std::ranges::fill(squares_, 0.0);
}

void FrameStatistics::add(std::span<const float> frame) {
  const std::size_t count = frame.size();
  if (frames_++ == 0) start(count);
  const double share = 1 / static_cast<double>(frames_);
  double* means = mean_.data();
  double* squares = squares_.data();
  if (with_deviation_) {
#pragma omp parallel for simd if (parallel : count > kWorthThreads)
    for (std::size_t i = 0; i < count; ++i) {
      squares[i] += (frame[i] - means[i]) * (frame[i] - means[i]) * (1 - share);
    }
  }
#pragma omp parallel for simd if (parallel : count > kWorthThreads)
  for (std::size_t i = 0; i < count; ++i) means[i] += (frame[i] - means[i]) * share;
}

// Chan's pairwise update of the mean and the sum of squared deviations.
void FrameStatistics::merge(const Accumulator& copy) {
  const auto& other = dynamic_cast<const FrameStatistics&>(copy);
  if (other.frames_ == 0) return;
  if (frames_ == 0) start(other.mean_.size());
  const auto before = static_cast<double>(frames_);
  frames_ += other.frames_;
  const double share = static_cast<double>(other.frames_) / static_cast<double>(frames_);
  for (std::size_t i = 0; i < mean_.size(); ++i) {
    const double gap = other.mean_[i] - mean_[i];
    if (with_deviation_) squares_[i] += other.squares_[i] + gap * gap * before * share;
    mean_[i] += gap * share;
  }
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
