// Measuring a finished sum against float64 at a sample of its targets.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "field/coulomb/prepared_sum.hpp"

namespace darkfield {

struct SampledError {
  // RMS error over RMS potential, or the same of the field if that is larger. It is infinite if a
  // sampled value is not finite.
  double relative = 0;
  std::size_t points = 0;
  // The standard error of log(relative). It is high if a few points hold most of the error, and 0
  // if every target is in the sample.
  double spread = 0;
};

// About `wanted` targets, the same on every run, with their values in float64.
class ErrorSample {
 public:
  // `accuracy` is that of PreparedSum::begin_exact.
  ErrorSample(PreparedSum& sum, std::size_t wanted, double accuracy = 1e-7,
              const Observer& observer = {});

  std::span<const std::size_t> targets() const { return targets_; }

  // Uses the targets at least 1 Å from every atom, or all if hardly any is. At the atoms, fields
  // are weighted as forces. The RMS potential is clamped to the least normal float, below which
  // floats lose relative precision. `sampled` has a value for each of `targets`.
  SampledError error(std::span<const ExactValue> sampled) const;
  SampledError error(const SumOutputs& all) const;

 private:
  std::vector<std::size_t> targets_;
  std::vector<double> weights_;  // how many targets each stands for
  std::vector<double> charges_;  // by which fields are weighted; empty without fields
  std::vector<ExactValue> exact_;
  double neighbour_field_ =
      Box::kInfinity;  // in a cell, the largest charge's at the atoms' spacing
  bool is_whole_;      // every target is drawn
};

}  // namespace darkfield
