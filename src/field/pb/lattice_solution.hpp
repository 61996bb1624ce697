// The equations on one lattice: which edges the surface cuts, and the solution w.
#pragma once

#include "field/pb/multigrid.hpp"
#include "field/pb/surface.hpp"
#include "field/pb/vacuum.hpp"

namespace darkfield::pb {

// The medium, as the kernels take it.
class Electrolyte {
 public:
  explicit Electrolyte(Backend& backend) : ions(backend) {}

  void set(const PbMedium& given);
  // `linear` holds for the first solve of a nonlinear equation too.
  Salt salt(double spacing, bool linear) const;
  bool has_salt() const { return kappa > 0; }
  bool is_nonlinear() const { return medium.nonlinear && has_salt(); }

  PbMedium medium;
  PairLaw law;  // of V
  Dielectric eps{};
  double kappa = 0;
  float steepest = 0;  // the largest charge of an ion
  Array<float> ions;
};

class LatticeSolution {
 public:
  LatticeSolution(Backend& backend, const Observer& observer, const Electrolyte& electrolyte);

  // Finds the nodes' kinds and the crossings.
  void cut(const ExcludedSurface& surface, const Origin& origin, const Grid& grid);
  std::size_t cuts() const { return crossings_.size(); }
  void sum_at_crossings(Vacuum& vacuum) { vacuum.at_points(crossings_, cut_vacuum_); }
  void sum_on_nodes(Vacuum& vacuum) { vacuum.on_grid(grid_, vacuum_); }
  void check_vacuum_of(const Atoms& atoms) const {
    check_vacuum(atoms, electrolyte_.law, crossings_, cut_vacuum_);
  }

  // Takes the walls from the lattice round this one, by interpolating w + held V.
  void take_walls(const LatticeSolution& outer, float held);
  // Makes a solved lattice agree with the finer solution of `inner`, from its next solve on: the
  // equations round the `molecule` get the sources that that solution needs here.
  void match(const LatticeSolution& inner, const Cubes& molecule, float held);

  // From the walls in w. A second solve, which must be nonlinear, goes on from the first.
  struct Outcome {
    int iterations = 0, newton_steps = 0;
    bool converged = true, newton_gave_up = false;
  };
  Outcome solve(Multigrid& multigrid, double tolerance, int max_iterations);
  // What the nonlinear equation adds to the energy, in kT, outside the cells of another lattice.
  double salt_energy(const Cubes& inner);

  const Cubes& nodes() const { return nodes_; }
  const Array<float>& vacuum() const { return vacuum_; }
  const Array<float>& w() const { return w_; }
  // A kernel's STATE.
  auto arguments() const {
    return std::tie(nodes_, electrolyte_.eps, kinds_, marks_, cuts_, cut_vacuum_, w_);
  }

 private:
  Backend& backend_;
  const Observer& observer_;
  const Electrolyte& electrolyte_;
  PrefixSums sum_;
  Grid grid_;
  Cubes nodes_{};
  bool is_solved_ = false, has_defect_ = false;
  std::optional<Cubes> core_;  // where the next solve is to find the defect
  Array<uchar> kinds_;
  Array<uint> starts_, marks_, unsettled_;
  Array<Cut> cuts_;
  Array<Particle> crossings_;
  Array<float> cut_vacuum_, vacuum_, w_, defect_, row_sums_;
};

}  // namespace darkfield::pb
