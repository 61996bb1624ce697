// The operators behind the direct and the fast potential. Each backend has all of them.
#pragma once

#include <array>

#include "device/backend.hpp"
#include "field/coulomb/band.hpp"
#include "field/coulomb/cell_list.hpp"
#include "field/pair_law.hpp"

namespace darkfield {

inline constexpr int kMaxNearDegree = 15;

// What the mesh leaves out. Where s² < cutoff² it is the pair law plus a polynomial in
// 2 s² / cutoff² - 1, and beyond that nothing. s is the softened distance.
struct NearField {
  PairLaw law;
  double cutoff = 0;
  int degree = 0;
  std::array<float, kMaxNearDegree + 1> coefficients{};

  // For a law that skips the self pair: what takes a unit charge's own share out of the mesh. With
  // a softening beyond the cutoff, that share is the whole law.
  double self_term() const {
    const double x = 2 * std::pow(law.softening / cutoff, 2) - 1;
    if (x >= 1) return -law.at_source() / law.scale;
    double value = 0;
    for (int k = degree; k >= 0; --k) value = value * x + coefficients[k];
    return value;
  }
};

// Charges already carry the law's scale. Outputs are sized by the caller.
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

  // As `direct`, for minus the potential's gradient: x, y and z for each target.
  virtual void field(const Array<Particle>& atoms, Range range, const PairLaw& law,
                     const Array<Particle>& targets, Array<float>& out) = 0;

  virtual void add_near(const CellList& cells, const NearField& near, const Lattice& targets,
                        Array<float>& out) = 0;
  virtual void add_near(const CellList& cells, const NearField& near,
                        const Array<Particle>& targets, Array<float>& out) = 0;

  // Charges to a mesh and values from one, by B-splines. The mesh holds every spline whole.
  virtual void spread(const CellList& cells, const Lattice& mesh, int order, Array<float>& out) = 0;
  virtual void interpolate(const Array<float>& values, const Lattice& mesh, int order,
                           const Array<Particle>& targets, Array<float>& out) = 0;

  // The band's width is not zero.
  virtual void multiply(const AxisProduct& product, const Array<float>& in, Array<float>& out) = 0;

  // Takes reciprocal square roots and does nothing else, to measure the limit of a direct sum.
  // Returns how many it took.
  virtual double take_roots() = 0;
};

}  // namespace darkfield
