// The dot product of two lists of one length.
#pragma once

#include <numeric>
#include <span>

namespace darkfield {

inline double dot(std::span<const double> a, std::span<const double> b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

}  // namespace darkfield
