// The potential sums on the CPU. PotentialOps says what each does.
#pragma once

#include <span>
#include <string>

#include "device/cpu/host_buffer.hpp"
#include "field/coulomb/potential_ops.hpp"

namespace darkfield::cpu {

// A cell list seen from the host.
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

void direct_on_grid(std::span<const Particle> atoms, const PairLaw& law, const Lattice& targets,
                    bool accumulate, float* out);
void near_on_grid(const Cells& cells, const NearField& near, const Lattice& targets, float* out);
double take_roots();

void direct_at_points(std::span<const Particle> atoms, const PairLaw& law,
                      std::span<const Particle> targets, bool accumulate, float* out);
void field_at_points(std::span<const Particle> atoms, const PairLaw& law,
                     std::span<const Particle> targets, bool accumulate, float* out);
void near_at_points(const Cells& cells, const NearField& near, std::span<const Particle> targets,
                    float* out);

void spread(const Cells& cells, const Lattice& mesh, int order, float* out);
void interpolate(const float* values, const Lattice& mesh, int order,
                 std::span<const Particle> targets, float* out);

}  // namespace darkfield::cpu
