// The whole solve on one backend, and the solution that it keeps there.
#pragma once

#include <deque>

#include "field/pb/lattice_solution.hpp"

namespace darkfield::pb {

class Solver {
 public:
  Solver(Backend& backend, const Observer& observer);

  PbSolution solve(const PbProblem& problem);
  // On lattices that the caller has chosen, with no refining. Gives each charge's depth too.
  PbSolution solve_on(const Layout& layout, const PbProblem& problem, std::vector<float>& depths);
  const Layout& layout() const { return layout_; }

  // The last solution at targets within the lattices. A grid lies along the axes.
  void sample(const Atoms& atoms, const Targets& targets, const PairLaw& law, double scale,
              std::span<float> values);
  // On the last wide lattice: the potential if there is salt, and else the potential less V / eps.
  std::vector<float> outermost_values() const;

 private:
  void check_memory(std::size_t atoms);
  void sum_vacuum(const Atoms& atoms);
  void start_outermost();
  PbSolution solve_lattices(const PbProblem& problem);
  // The next lattice inside a wide one.
  const Cubes& within(std::size_t n) const { return (n == 0 ? fine_ : wide_[n - 1]).nodes(); }
  // Adds the shares, and returns each atom's depth under the surface.
  std::vector<float> read_charges(const Atoms& atoms, PbSolution& solution);
  // The multiple of V that the wide lattices' values hold.
  float held() const { return electrolyte_.has_salt() ? 1 / electrolyte_.eps.solvent : 0; }

  Backend& backend_;
  const Observer& observer_;
  Layout layout_;
  double bytes_checked_ = 0;
  Electrolyte electrolyte_;
  ExcludedSurface surface_;
  Multigrid multigrid_;
  Vacuum near_sum_, wide_sum_, target_sum_;
  LatticeSolution fine_;
  std::deque<LatticeSolution> wide_;  // at least as many as the layout has
  Array<float4> points_;
  Array<float> results_;
};

}  // namespace darkfield::pb
