// The Ewald sum in float64 on the host, wave by wave with no mesh: the reference for a periodic
// sum, and its last fallback. For all of N atoms it takes time as N^1.5, and for a few targets as
// N.
#pragma once

#include "base/observer.hpp"
#include "field/periodic/splitting.hpp"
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

  // What the vector code reads.
  struct Waves {
    Size3 orders;
    std::vector<std::uint32_t> lengths;  // for each h and k, how many orders l are in the band
    std::vector<double> modes;           // as apply_influence has them
  };

 private:
  const BinnedAtoms* atoms_ = nullptr;
  bool with_field_ = false;
  Splitting splitting_;
  Waves waves_;
  Symmetric wave_virial_{};
};

}  // namespace darkfield
