// V, the atoms' vacuum potential in kT/e, left on the backend.
#pragma once

#include "base/observer.hpp"
#include "field/coulomb/potential_sum.hpp"

namespace darkfield::pb {

// It keeps its buffers and its plan's matrices, so each use has one of its own.
class Vacuum {
 public:
  Vacuum(Backend& backend, const Observer& observer);

  // Calls take(piece, its values) for all of the targets in turn.
  void in_pieces(const PotentialProblem& problem,
                 const std::function<void(Range, const Array<float>&)>& take);
  void on_grid(const Atoms& atoms, const PairLaw& law, const Grid& grid, Array<float>& values);

  // For about `count` points that lie among the atoms, in `box`.
  void load_for_points(const Atoms& atoms, const PairLaw& law, const Box& box, std::size_t count);
  void at_points(const Array<Particle>& points, Array<float>& values);
  // Throws a DeviceError unless the first few values agree with float64.
  void check(const Atoms& atoms, const PairLaw& law, const Array<Particle>& points,
             const Array<float>& values) const;

 private:
  Backend& backend_;
  Tick tick_;
  PotentialSum sum_;
  std::vector<Vec3> stand_ins_;
  Targets targets_;
};

}  // namespace darkfield::pb
