// Matches scattered points to the atoms that they stand for, to exclude self-interaction.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "field/coulomb/fast_plan.hpp"

namespace darkfield {

// A point that equals an atom but for the rounding of a file is that atom. It is moved onto the
// atom, where every sum skips the pair.
class Probes {
 public:
  // `given` has the targets as the user gave them, and with `on_atoms` they are the atoms. A point
  // that could be either of two atoms is an Error.
  Probes(const PotentialProblem& given, bool on_atoms);
  Probes(const Probes&) = delete;
  Probes& operator=(const Probes&) = delete;

  // What to sum. It lasts as long as this object and `given`'s atoms and targets.
  PotentialProblem problem() const { return {atoms_, given_.grid ? given_ : targets_, law_}; }
  // How many points are atoms, and whether that is half of them or more.
  std::size_t atom_count() const { return atom_count_; }
  bool are_atoms() const { return 2 * atom_count_ >= targets_.count(); }

  // The kernels detect the self pair by its distance, so they also skip coincident atoms, such as a
  // Drude particle on its core. This adds the softened law's value for those.
  void add_coincident(std::span<float> values) const;

 private:
  const Atoms& atoms_;
  const Targets& given_;  // a grid may still move while outputs are opened
  Targets targets_;
  PairLaw law_;
  struct Match {
    std::size_t point;
    std::uint32_t atom;
  };
  std::vector<Match> matches_;  // empty if point i is atom i
  std::vector<Vec3> moved_;
  std::size_t atom_count_ = 0;
};

}  // namespace darkfield
