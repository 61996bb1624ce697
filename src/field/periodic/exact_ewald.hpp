// The Ewald sum in float64 on the host, wave by wave with no mesh: the reference for a periodic
// sum, and its last fallback. For all of N atoms it takes time as N^1.5, and for a few targets as
// N.
#pragma once

#include "base/observer.hpp"
#include "field/periodic/exact_kernels.hpp"
#include "field/problem.hpp"

namespace darkfield {

class ExactEwald {
 public:
  struct Demand {
    std::size_t targets;
    bool with_field;
    double accuracy;  // relative, as the tolerance is
  };
  struct Plan {
    Reach reach;
    double cost;  // in the units of Costs, on the CPU
  };
  // Throws an Error for a cell so long and thin that its waves do not fit in memory.
  static Plan plan(const BinnedAtoms& atoms, const PairLaw& law, const Demand& demand);

  // Sums the waves. `atoms` must last until the last call of `at`.
  void load(const BinnedAtoms& atoms, const PairLaw& law, const Demand& demand,
            const Observer& observer);

  // With the points' `charges`, which carry no scale, it adds their near field's virial.
  std::vector<ExactValue> at(std::span<const Vec3> points, std::span<const double> charges = {},
                             Matrix3* virial = nullptr) const;
  void add_wave_virial(Matrix3& virial) const;

 private:
  void sum_charge_modes(const Observer& observer);

  const BinnedAtoms* atoms_ = nullptr;
  bool with_field_ = false;
  Splitting splitting_;
  cpu::ExactAtoms sorted_;
  std::array<cpu::ColumnWaves, 2> across_;
  HostArray<double> slices_;
  cpu::ExactWaves waves_;
  Symmetric wave_virial_{};
};

}  // namespace darkfield
