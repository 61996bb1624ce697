// A sum over atoms: what is asked, and where the answers go.
#pragma once

#include "base/atoms.hpp"
#include "base/cell.hpp"
#include "field/pair_law.hpp"
#include "field/targets.hpp"
#include "molecule/exclusions.hpp"

namespace darkfield {

// In a cell the boundary is tin foil, a uniform background cancels any net charge, and the mean
// potential is zero. The law is then neither squared nor softened, and in a slab not screened.
struct PotentialProblem {
  const Atoms& atoms;
  const Targets& targets;
  PairLaw law;
  Boundary boundary = Boundary::open;
  Cell cell{};                             // unless the boundary is open
  const Exclusions* exclusions = nullptr;  // for scattered targets

  // Whether target i is atom i, in the same memory.
  bool on_atoms() const {
    return !targets.grid && targets.points.data() == atoms.positions.data() &&
           targets.points.size() == atoms.size();
  }
};

// In the law's units. Only `values` must be given.
struct SumOutputs {
  std::span<float> values;
  // For scattered targets: minus the gradient, as x, y and z for each.
  std::span<float> electric = {};
  // For targets that are the atoms, with `electric`: minus the energy's derivative by strain.
  Matrix3* virial = nullptr;
};

}  // namespace darkfield
