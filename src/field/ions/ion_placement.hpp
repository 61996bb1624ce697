// Greedy ion placement: each ion goes to the energy minimum, and is added to the map for the next.
#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "device/task.hpp"
#include "field/fixed_point.hpp"
#include "field/map.hpp"
#include "field/pair_law.hpp"

namespace darkfield {

struct IonProblem {
  const Atoms& solute;
  Grid grid;
  Map& potential;
  PairLaw law;
  double charge;
  std::size_t count;
  double solute_distance;
  double ion_distance;
  std::span<const Vec3> earlier_ions = {};  // already in `potential`; kept at `ion_distance`
};

// Returns fewer sites than asked for if the grid has no more free points. `with_ions` receives the
// potential of the solute and the ions together, and must not outlive `problem.potential`.
std::vector<Vec3> place_ions(Scheduler& scheduler, const IonProblem& problem, Map& with_ions);

// One pass over a slab: add an ion's potential, block the points round it, and find the free point
// where `sign` times the potential is least. A charge and an exclusion of zero only search.
struct IonPass {
  std::array<std::int32_t, 3> size{};  // of the slab
  std::array<std::int32_t, 3> site{};  // the ion's indices from the slab's first point
  std::array<float, 3> spacing{};
  float charge = 0;  // times the law's scale
  float exclusion_squared = 0;
  float sign = 1;
};

// Of equal energies the first point wins. The energy is infinite if no point is free.
struct Lowest {
  float energy = std::numeric_limits<float>::infinity();
  std::uint32_t point = 0;

  void consider(const Lowest& other) {
    if (other.energy < energy || (other.energy == energy && other.point < point)) *this = other;
  }
};

class IonOps {
 public:
  static std::unique_ptr<IonOps> on_cpu(Backend& backend);
  static std::unique_ptr<IonOps> on_opencl(opencl::Device& device);
  virtual ~IonOps() = default;
  virtual Lowest update(const IonPass& pass, const PairLaw& law, Array<float>& potential,
                        Array<std::uint8_t>& blocked) = 0;
};

}  // namespace darkfield
