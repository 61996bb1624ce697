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

// One target's result in float64.
struct ExactValue {
  double potential = 0;
  double nearest_squared = 0;  // to the nearest atom; in a cell, to the cutoff if that is nearer
  Vec3 electric{};
};

// In the law's units. Only `values` must be given.
struct SumOutputs {
  std::span<float> values;
  // For scattered targets: minus the gradient, as x, y and z for each.
  std::span<float> electric = {};
  // For targets that are the atoms, with `electric`: minus the energy's derivative by strain.
  Matrix3* virial = nullptr;

  // The outputs of some of the targets.
  SumOutputs part(Range range) const {
    return {values.subspan(range.first, range.count),
            electric.empty() ? electric : electric.subspan(3 * range.first, 3 * range.count),
            virial};
  }
  void add_virial(const Matrix3& more) const {
    for (int a = 0; virial != nullptr && a < 3; ++a) (*virial)[a] = moved((*virial)[a], more[a], 1);
  }
  ExactValue get(std::size_t i) const {
    if (electric.empty()) return {values[i]};
    return {values[i], 0, {electric[3 * i], electric[3 * i + 1], electric[3 * i + 2]}};
  }
  void set(std::size_t i, const ExactValue& value) const {
    values[i] = static_cast<float>(value.potential);
    if (!electric.empty()) std::ranges::copy(value.electric, &electric[3 * i]);
  }
};

}  // namespace darkfield
