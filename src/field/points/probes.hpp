// Matches scattered points to the atoms that they stand for, to exclude self-interaction.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "field/problem.hpp"

namespace darkfield {

// A point that equals an atom, or one of its periodic images, but for the rounding of a file is
// that atom. It is moved onto the atom, where every sum skips the pair.
class Probes {
 public:
  static constexpr std::uint32_t kNone = UINT32_MAX;
  struct Match {
    std::size_t point;
    std::uint32_t atom;
  };

  // `given` has the targets as the user gave them, and with `on_atoms` they are the atoms. A point
  // that could be either of two atoms is an Error.
  Probes(const PotentialProblem& given, bool on_atoms);
  // For points that are known to lie exactly on these atoms, or on kNone.
  Probes(const PotentialProblem& given, std::span<const std::uint32_t> atom_at);
  Probes(const Probes&) = delete;
  Probes& operator=(const Probes&) = delete;

  // What to sum. It lasts as long as this object and what `given` refers to.
  PotentialProblem problem() const;
  // How many points are atoms, and whether that is half of them or more.
  std::size_t atom_count() const { return atom_count_; }
  bool are_atoms() const { return 2 * atom_count_ >= targets_.count(); }
  // For fixed points in the first frame of several, which must not be those atoms.
  void refuse_if_atoms() const;
  // For i below atom_count().
  Match match(std::size_t i) const {
    return matches_.empty() ? Match{i, static_cast<std::uint32_t>(i)} : matches_[i];
  }

  // The kernels detect the self pair by its distance, so they also skip coincident atoms, such as a
  // Drude particle on its core. This adds the softened or smeared law's value for those.
  void add_coincident(std::span<float> values) const;

 private:
  const Atoms& atoms_;
  PotentialProblem given_;  // its grid may still move while outputs are opened
  Targets targets_;
  std::vector<Match> matches_;  // empty if point i is atom i
  std::vector<Vec3> moved_;
  std::size_t atom_count_ = 0;
};

}  // namespace darkfield
