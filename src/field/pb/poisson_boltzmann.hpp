// Solves the Poisson-Boltzmann equation on a scheduler's backend, and reads the potential off the
// solution. docs/pb-method.md has the method.
#pragma once

#include <memory>

#include "base/observer.hpp"
#include "field/pb/problem.hpp"
#include "field/targets.hpp"

namespace darkfield {

// It keeps its buffers from one solve to the next. The scheduler must outlive it.
class PoissonBoltzmann {
 public:
  explicit PoissonBoltzmann(Observer& observer);
  ~PoissonBoltzmann();

  // Throws an Error that names the atom for a charge outside the surface, or so near it that the
  // lattice cannot resolve it; and one if no atom has a radius, or the grid does not fit in memory.
  // The problem is copied.
  PbSolution solve(Scheduler& scheduler, const PbProblem& problem);

  // The last solution's potential in kT/e, times `scale`, anywhere. A scattered target on an atom
  // does not feel that atom's own Coulomb term. On a grid, each charge's pole is rounded off
  // within about a spacing. If the device has failed since `solve`, the CPU solves again.
  void sample(Scheduler& scheduler, const Targets& targets, std::span<float> values,
              double scale = 1);

  // For planning. `cost` is in the units of Footprint.
  struct Estimate {
    Grid grid;
    double bytes;
    double cost;
  };
  static Estimate estimate(const PbProblem& problem);

 private:
  class Work;
  std::unique_ptr<Work> work_;
};

}  // namespace darkfield
