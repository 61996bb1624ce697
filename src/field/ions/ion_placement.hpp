// Placing ions one by one where their energy is least, each changing the map for the next.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "device/task.hpp"
#include "field/ions/ion_ops.hpp"

namespace darkfield {

struct IonProblem {
  const Atoms& solute;
  Grid grid;
  std::span<const float> potential;
  PairLaw law;
  double charge;
  std::size_t count;
  double solute_distance;
  double ion_distance;
  std::span<const Vec3> earlier_ions = {};  // already in `potential`; kept at `ion_distance`
};

// Returns fewer sites than asked for if the grid runs out of room. `with_ions` receives
// the potential of the solute and the ions together.
std::vector<Vec3> place_ions(Scheduler& scheduler, const IonProblem& problem,
                             std::span<float> with_ions);

}  // namespace darkfield
