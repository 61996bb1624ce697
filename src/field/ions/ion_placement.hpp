// Placing ions one by one where their energy is least, each changing the map for the next.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "device/task.hpp"
#include "field/ions/ion_ops.hpp"
#include "field/map.hpp"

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

}  // namespace darkfield
