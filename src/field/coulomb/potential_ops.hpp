// The operators behind the direct and the fast potential. Each backend has all of them.
#pragma once

#include <array>
#include <cstdint>

#include "device/backend.hpp"
#include "field/coulomb/band.hpp"
#include "field/coulomb/cell_list.hpp"
#include "field/near_field.hpp"

namespace darkfield {

inline constexpr int kMaxSplineOrder = 10;

// The `order` nodes from `first` on whose centred B-splines cover a position. Weights sum to 1.
struct SplineWeights {
  std::int64_t first;
  std::array<double, kMaxSplineOrder> weights;
  std::array<double, kMaxSplineOrder> slopes = {};  // per mesh step
};

// Cox-de Boor recurrence. `order` is even, and `offset`, from the mesh's first node, is >= 0.
inline SplineWeights spline_weights(int order, Fixed offset, Fixed step) {
  const double t = static_cast<double>(offset % step) / static_cast<double>(step);
  SplineWeights result{offset / step - order / 2 + 1, {1}};
  auto& w = result.weights;
#pragma GCC unroll 10
  for (int n = 1; n < order; ++n) {
    for (int k = 0; n + 1 == order && k < order; ++k)
      result.slopes[k] = (k > 0 ? w[k - 1] : 0) - w[k];
    const double scale = 1.0 / n;
    w[n] = scale * t * w[n - 1];
#pragma GCC unroll 10
    for (int k = n - 1; k > 0; --k) {
      w[k] = scale * ((t + (n - k)) * w[k - 1] + (k + 1 - t) * w[k]);
    }
    w[0] *= scale * (1 - t);
  }
  return result;
}

// Charges already carry the law's scale. Outputs are sized by the caller. An `electric` array,
// unless null, gets minus the gradient of `out`: x, y and z for each target.
class PotentialOps {
 public:
  static std::unique_ptr<PotentialOps> on_cpu(Backend& backend);
  static std::unique_ptr<PotentialOps> on_opencl(opencl::Device& device);
  virtual ~PotentialOps() = default;

  // The sum over atoms[range]. It replaces `out` if the range starts at 0, and adds to it if not.
  virtual void direct(const Array<Particle>& atoms, Range range, const PairLaw& law,
                      const Lattice& targets, Array<float>& out) = 0;
  virtual void direct(const Array<Particle>& atoms, Range range, const PairLaw& law,
                      const Array<Particle>& targets, Array<float>& out) = 0;

  // As `direct`, for minus the potential's gradient.
  virtual void field(const Array<Particle>& atoms, Range range, const PairLaw& law,
                     const Array<Particle>& targets, Array<float>& out) = 0;

  virtual void add_near(const CellList& cells, const NearField& near, const Lattice& targets,
                        Array<float>& out) = 0;
  virtual void add_near(const CellList& cells, const NearField& near,
                        const Array<Particle>& targets, Array<float>& out,
                        Array<float>* electric) = 0;

  // B-spline spreading and interpolation. The mesh must cover every spline's whole support.
  virtual void spread(const CellList& cells, const Lattice& mesh, int order, Array<float>& out) = 0;
  virtual void interpolate(const Array<float>& values, const Lattice& mesh, int order,
                           const Array<Particle>& targets, Array<float>& out,
                           Array<float>* electric) = 0;

  // The band's width is not zero.
  virtual void multiply(const AxisProduct& product, const Array<float>& in, Array<float>& out) = 0;

  // Microbenchmark of rsqrt throughput, the ceiling of a direct sum. Returns how many it computed.
  virtual double take_roots() = 0;
};

}  // namespace darkfield
