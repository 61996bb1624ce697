// Measuring a finished potential against float64 at a sample of its targets.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "base/observer.hpp"
#include "field/coulomb/fast_plan.hpp"

namespace darkfield {

struct ExactValue {
  double potential;
  double nearest_squared;  // the distance to the nearest atom, squared
};

// The direct sum in float64 on the host: the reference for every result, and the last fallback.
std::vector<ExactValue> exact_sum(const Atoms& atoms, const PairLaw& law,
                                  std::span<const Vec3> points, const Observer& observer = {});

struct SampledError {
  double relative = 0;  // RMS error over RMS potential; infinite if a sampled value is not finite
  std::size_t points = 0;
  // The standard error of log(relative). It is high if a few points hold most of the error, and 0
  // if every target is in the sample.
  double spread = 0;
};

// About `wanted` targets, the same on every run, with their exact potentials.
class ErrorSample {
 public:
  struct Drawn {
    std::size_t target;
    double weight;  // how many targets it stands for
  };

  ErrorSample(const PotentialProblem& problem, std::size_t wanted, const Observer& observer = {});

  // Uses the targets at least 1 Å from every atom, or all if hardly any is. The RMS potential is
  // clamped to the least normal float, below which floats lose relative precision.
  SampledError error(std::span<const float> values) const;

  // Where the sampled targets lie, and the error of values that are given for those alone.
  std::span<const Vec3> points() const { return points_; }
  SampledError error_at_points(std::span<const float> values) const;

 private:
  std::vector<Drawn> drawn_;
  std::vector<Vec3> points_;
  std::vector<ExactValue> exact_;
  bool is_whole_;  // every target is drawn
};

}  // namespace darkfield
