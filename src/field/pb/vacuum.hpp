// V, the atoms' vacuum potential in kT/e, left on the backend.
#pragma once

#include "base/observer.hpp"
#include "field/coulomb/potential_sum.hpp"

namespace darkfield::pb {

// It keeps its buffers and its plan's matrices, so each use has one of its own.
class Vacuum {
 public:
  Vacuum(Backend& backend, const Observer& observer);

  // Plans for the problem's targets and for `more`. The calls below may ask for any within those.
  void load(const PotentialProblem& problem, MoreTargets more = {});

  // Calls take(piece, its values) for all of the targets in turn.
  void in_pieces(const Targets& targets,
                 const std::function<void(Range, const Array<float>&)>& take);
  void on_grid(const Grid& grid, Array<float>& values);
  void at_points(const Array<Particle>& points, Array<float>& values);

 private:
  Backend& backend_;
  Tick tick_;
  PotentialSum sum_;
};

// Throws a DeviceError unless the first few values agree with float64.
void check_vacuum(const Atoms& atoms, const PairLaw& law, const Array<Particle>& points,
                  const Array<float>& values);

}  // namespace darkfield::pb
