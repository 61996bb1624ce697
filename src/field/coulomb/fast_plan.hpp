// Choosing the mesh of the fast method, and judging it against the direct sum.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "device/backend.hpp"
#include "field/fixed_point.hpp"
#include "field/problem.hpp"
#include "field/tuning.hpp"

namespace darkfield {

// One accuracy level of the fast method. Lengths are in mesh steps, so a grade suits any mesh.
struct Grade {
  double error;      // on neutral water, the hard case
  int order;         // of the B-splines
  int per_octave;    // Gaussians
  double narrowest;  // t of the first Gaussian
  double cutoff;
  int degree;       // of the near field's polynomial
  double band_cut;  // a mesh Gaussian is truncated at this fraction of its peak
};

// From coarse to fine. `darkfield bench accuracy` measures the first column.
inline constexpr std::array<Grade, 5> kGrades{{
    {3e-3, 4, 2, 0.42, 4.6, 6, 1e-4},
    {4e-4, 6, 2, 0.42, 5.3, 8, 1e-5},
    {4e-5, 8, 2, 0.39, 6.4, 10, 1e-6},
    {4e-6, 10, 3, 0.39, 7.8, 13, 1e-7},
    {1e-6, 10, 4, 0.32, 10.6, 15, 1e-8},
}};

// The index of the coarsest grade whose error is safely under `tolerance`.
std::size_t grade_for(double tolerance);

// Nodes `first` to `last` of an infinite mesh whose node 0 lies at zero.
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
  double cutoff() const { return kGrades[grade].cutoff * spacing(); }
  Lattice lattice(const NodeRange& nodes) const;
  double mesh_bytes() const;
  bool operator==(const FastPlan&) const = default;
};

struct CostedPlan {
  FastPlan plan;
  Box atom_box;
  double cost = 0;         // in the units of Costs
  double target_cost = 0;  // the part of it that is left once the meshes are solved
};

// What a sum is to be evaluated at besides its targets.
struct MoreTargets {
  Box box;            // that holds them all
  double points = 0;  // scattered among the atoms
};

// The cheapest plan of this grade. There is none if atoms or targets are spread so widely that even
// the coarsest mesh tried exceeds the memory budget.
std::optional<CostedPlan> plan_fast(const PotentialProblem& problem, std::size_t grade,
                                    const BackendInfo& backend, const MoreTargets& more = {});

// What the fast method costs besides its meshes and its near field.
double linear_cost(const PotentialProblem& problem, std::size_t grade, const Costs& costs);
double direct_cost(const PotentialProblem& problem, const Costs& costs);

}  // namespace darkfield
