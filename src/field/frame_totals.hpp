// Sums over frames, in float64.
#pragma once

#include <span>
#include <vector>

#include "job/accumulators.hpp"

namespace darkfield {

// Every copy of a pipeline must give `values` the same size before its first frame.
struct Totals final : Accumulator {
  void merge(const Accumulator& copy) override {
    const auto& other = dynamic_cast<const Totals&>(copy);
    for (std::size_t i = 0; i < values.size(); ++i) values[i] += other.values[i];
  }
  void pool(Ranks& ranks) override { ranks.sum(std::span(values)); }

  std::vector<double> values;
};

}  // namespace darkfield
