// Cardinal B-splines of even order, centred on the nodes of a mesh.
#pragma once

#include <array>
#include <cstdint>

#include "field/fixed_point.hpp"

namespace darkfield {

inline constexpr int kMaxSplineOrder = 10;

// The `order` nodes from `first` on that touch a position, and their weights, which sum to 1.
struct SplineWeights {
  std::int64_t first;
  std::array<double, kMaxSplineOrder> weights;
};

// `offset` is the distance past the mesh's first node, and is not negative.
inline SplineWeights spline_weights(int order, Fixed offset, Fixed step) {
  const double t = static_cast<double>(offset % step) / static_cast<double>(step);
  SplineWeights result{offset / step - order / 2 + 1, {1}};
  auto& w = result.weights;
  for (int n = 1; n < order; ++n) {
    const double scale = 1.0 / n;
    w[n] = scale * t * w[n - 1];
    for (int k = n - 1; k > 0; --k) {
      w[k] = scale * ((t + (n - k)) * w[k - 1] + (k + 1 - t) * w[k]);
    }
    w[0] *= scale * (1 - t);
  }
  return result;
}

}  // namespace darkfield
