// The potential sums on the CPU. PotentialOps says what each does.
#pragma once

#include <span>

#include "device/cpu/host_buffer.hpp"
#include "field/coulomb/potential_ops.hpp"

namespace darkfield::cpu {

// A view of a cell list in host memory.
class Cells {
 public:
  explicit Cells(const CellList& list)
      : layout_(list.layout), atoms_(host(list.atoms)), starts_(host(list.starts)) {}

  // Calls `visit` on every atom whose cell touches the box from `low` to `high`, in a fixed order.
  template <class Visit>
  void for_each(const Fixed3& low, const Fixed3& high, const Visit& visit) const {
    Fixed3 first, last;
    for (int a = 0; a < 3; ++a) {
      first[a] = std::max<Fixed>(layout_.cell(a, low[a]), 0);
      last[a] = std::min<Fixed>(layout_.cell(a, high[a]), layout_.size[a] - 1);
      if (first[a] > last[a]) return;
    }
    for (Fixed x = first[0]; x <= last[0]; ++x) {
      for (Fixed y = first[1]; y <= last[1]; ++y) {
        const std::uint32_t* column = starts_ + (x * layout_.size[1] + y) * layout_.size[2];
        for (std::uint32_t i = column[first[2]]; i < column[last[2] + 1]; ++i) visit(atoms_[i]);
      }
    }
  }

 private:
  CellLayout layout_;
  const Particle* atoms_;
  const std::uint32_t* starts_;
};

inline std::span<const Particle> host_span(const Array<Particle>& particles) {
  return {host(particles), particles.size()};
}

// The pair sums are in grid_sums_cpu.cpp and point_sums_cpu.cpp, and the rest in mesh_cpu.cpp.
class HostPotential final : public PotentialOps {
  void direct(const Array<Particle>& atoms, Range range, const PairLaw& law, const Lattice& targets,
              Array<float>& out) override;
  void direct(const Array<Particle>& atoms, Range range, const PairLaw& law,
              const Array<Particle>& targets, Array<float>& out) override;
  void field(const Array<Particle>& atoms, Range range, const PairLaw& law,
             const Array<Particle>& targets, Array<float>& out) override;
  void add_near(const CellList& cells, const NearField& near, const Lattice& targets,
                Array<float>& out) override;
  void add_near(const CellList& cells, const NearField& near, const Array<Particle>& targets,
                Array<float>& out, Array<float>* electric) override;
  void spread(const CellList& cells, const Lattice& mesh, int order, Array<float>& out) override;
  void interpolate(const Array<float>& values, const Lattice& mesh, int order,
                   const Array<Particle>& targets, Array<float>& out,
                   Array<float>* electric) override;
  void multiply(const AxisProduct& product, const Array<float>& in, Array<float>& out) override;
  double take_roots() override;
};

}  // namespace darkfield::cpu
