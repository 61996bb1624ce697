// Choosing the mesh of the fast method, and judging it against the direct sum.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>

#include "device/backend.hpp"
#include "field/fixed_point.hpp"
#include "field/pair_law.hpp"
#include "field/tuning.hpp"

namespace darkfield {

// One setting of the fast method. Lengths are in mesh steps, so a grade suits any mesh.
struct Grade {
  double error;  // on neutral water, the hard case
  int order;     // of the B-splines
  int per_octave;
  double narrowest;  // t of the first Gaussian
  double cutoff;
  int degree;  // of the near field's polynomial
  double band_cut;
};

// From coarse to fine.
std::span<const Grade> grades();
// The index of the coarsest grade whose error is safely under `tolerance`.
std::size_t grade_for(double tolerance);

// Nodes `first` to `last` of an endless mesh whose node 0 lies at zero.
struct NodeRange {
  std::array<std::int64_t, 3> first{};
  std::array<std::int64_t, 3> last{};

  Size3 size() const;
  // The nodes of the mesh of twice the step whose splines overlap these.
  NodeRange coarser(int order) const;
  bool operator==(const NodeRange&) const = default;
};

// Atoms and targets have a mesh each, so the empty space between them costs nothing.
struct FastPlan {
  PairLaw law;
  std::size_t grade = 0;
  Fixed step = 0;
  NodeRange sources;
  NodeRange targets;

  double spacing() const { return static_cast<double>(step) * kFixedUnit; }
  double cutoff() const { return grades()[grade].cutoff * spacing(); }
  Lattice lattice(const NodeRange& nodes) const;
  double mesh_bytes() const;
  bool operator==(const FastPlan&) const = default;
};

struct PotentialProblem {
  const Atoms& atoms;
  const Targets& targets;
  PairLaw law;
};

struct CostedPlan {
  FastPlan plan;
  Box atom_box;
  double cost = 0;         // in the units of Costs
  double target_cost = 0;  // the part of it that is left once the meshes are solved
};

// The cheapest plan of this grade that fits the backend's memory. There is none if atoms and
// targets lie so far apart or so thinly that the mesh would be coarser than the direct sum is fast.
std::optional<CostedPlan> plan_fast(const PotentialProblem& problem, std::size_t grade,
                                    const BackendInfo& backend);

// What the fast method costs besides its meshes and its near field.
double linear_cost(const PotentialProblem& problem, std::size_t grade, const Costs& costs);
double direct_cost(const PotentialProblem& problem, const Costs& costs);

}  // namespace darkfield
