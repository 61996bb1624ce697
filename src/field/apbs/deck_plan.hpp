// A deck with its molecules read, and its calculations reduced to the distinct solves they need.
#pragma once

#include "field/apbs/deck.hpp"

namespace darkfield::apbs {

// Calculations of one molecule in one medium differ only in their grids, so they share a solve.
struct Solve {
  std::size_t molecule;
  PbMedium medium;
  std::vector<std::size_t> calculations = {};
  Box covers = {};  // the complex that the molecule is a part of
  bool has_maps = false;

  // Then the solvation energy is 0.
  bool is_uniform() const {
    return medium.salt.empty() && medium.dielectric == medium.solute_dielectric;
  }
  bool needs_solver() const { return has_maps || !is_uniform(); }
};

// Solves whose energies are added or subtracted, or that are of one molecule.
struct SolveGroup {
  PbLattice lattice;
  bool is_subtracted = false;
  std::vector<Solve> solves = {};
};

struct DeckPlan {
  // `spacing` overrides the one that would be chosen for the solver.
  DeckPlan(const Path& path, std::optional<double> spacing, Observer& observer);

  PbProblem problem(const SolveGroup& group, const Solve& solve) const;

  Deck deck;
  std::vector<Path> files;  // of the molecules
  std::vector<Atoms> molecules;
  std::vector<Grid> grids;         // of each calculation, as the deck states it
  std::vector<bool> needs_energy;  // likewise
  std::vector<SolveGroup> groups;  // without calculations that give nothing
};

}  // namespace darkfield::apbs
