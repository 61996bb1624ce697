#include "field/coulomb/coulomb_backward.hpp"

namespace darkfield {

void CoulombBackward::compute(Scheduler& scheduler, const PotentialProblem& forward,
                              std::span<const float> upstream, std::span<float> by_charge,
                              std::span<float> by_position) {
  sources_.charges.assign(upstream.begin(), upstream.end());
  sources_.positions.resize(upstream.size());
  for (std::size_t i = 0; i < upstream.size(); ++i)
    sources_.positions[i] = forward.targets.point(i);
  at_atoms_.points = forward.atoms.positions;
  const PotentialProblem reverse{sources_, at_atoms_, forward.law};

  if (!by_charge.empty()) potential_.compute(scheduler, reverse, by_charge);
  if (by_position.empty()) return;
  field_.compute(scheduler, reverse, by_position);
  for (std::size_t i = 0; i < by_position.size(); ++i)
    by_position[i] = static_cast<float>(-forward.atoms.charges[i / 3] * by_position[i]);
}

}  // namespace darkfield
