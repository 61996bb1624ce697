#include "field/coulomb/fast_plan.hpp"

#include <cmath>
#include <vector>

namespace darkfield {
namespace {

// Mesh steps run from 0.75 Å, below which the error on water grows, in quarter octaves.
constexpr double kFinestStep = 0.75;
constexpr int kStepsTried = 56;

// The extent of a near-field tile in grid points, near enough for every backend.
constexpr double kTileSide = 7;

// Estimates, from a sample, the fraction of atom-target pairs that the near field evaluates.
class NearShare {
 public:
  NearShare(const PotentialProblem& problem, const Box& target_box)
      : grid_(problem.targets.grid), box_(target_box) {
    const auto sample = [](std::span<const Vec3> all, std::size_t most, double phase) {
      std::vector<Vec3> some(std::min(all.size(), most));
      const double stride = static_cast<double>(all.size()) / static_cast<double>(some.size());
      for (std::size_t i = 0; i < some.size(); ++i) {
        some[i] = all[static_cast<std::size_t>((static_cast<double>(i) + phase) * stride)];
      }
      return some;
    };
    atoms_ = sample(problem.atoms.positions, 64, 0.25);
    if (!grid_) points_ = sample(problem.targets.points, 61, 0.75);
  }

  // Each count is the larger of the plain estimate and a tenth of all that a cell search can reach.
  // The second keeps the cutoff from growing until it just touches a distant cluster.
  double operator()(double cutoff) const {
    constexpr double kShareOfReach = 0.1, kCellReach = 1.85;
    double even = 0, close = 0, reached = 0;
    for (const Vec3& atom : atoms_) {
      // A cube of the volume of the cutoff sphere.
      even += std::max(share_of_box(atom, 0.85 * cutoff, cutoff),
                       kShareOfReach * share_of_box(atom, cutoff, cutoff));
      // Scattered points may crowd round the atoms, and not fill their box.
      for (const Vec3& point : points_) {
        const double apart = std::max({std::abs(atom[0] - point[0]), std::abs(atom[1] - point[1]),
                                       std::abs(atom[2] - point[2])});
        if (apart >= kCellReach * cutoff) continue;
        reached += kShareOfReach;
        if (distance_squared(atom, point) < 2 * cutoff * cutoff) close += 1;
      }
    }
    const double clumped =
        points_.empty() ? 0 : std::max(close, reached) / static_cast<double>(points_.size());
    return std::max(even, clumped) / static_cast<double>(atoms_.size());
  }

 private:
  // The share of the targets' box in a cube round `atom`, swept over a tile.
  double share_of_box(const Vec3& atom, double half_side, double cutoff) const {
    double share = 1;
    for (int a = 0; a < 3; ++a) {
      const double spacing = grid_ ? grid_->spacing[a] : 1;
      const double reach = half_side + (grid_ ? kTileSide * spacing / 2 : cutoff / 3);
      const double low = box_.low[a] - spacing / 2, high = box_.high[a] + spacing / 2;
      const double overlap = std::min(high, atom[a] + reach) - std::max(low, atom[a] - reach);
      share *= std::max(overlap, 0.0) / (high - low);
    }
    return share;
  }

  std::optional<Grid> grid_;
  Box box_;
  std::vector<Vec3> atoms_;
  std::vector<Vec3> points_;
};

// The nodes whose splines touch `box`, widened to multiples of `multiple`, a power of two.
NodeRange nodes_round(const Box& box, double spacing, int order, std::int64_t multiple) {
  constexpr double kRounding = 1e-3;  // of a step: positions move a little in fixed point
  NodeRange nodes;
  for (int a = 0; a < 3; ++a) {
    const auto low = static_cast<std::int64_t>(std::floor(box.low[a] / spacing - kRounding));
    const auto high = static_cast<std::int64_t>(std::floor(box.high[a] / spacing + kRounding));
    nodes.first[a] = (low - order / 2 + 1) & -multiple;
    nodes.last[a] = (high + order / 2) | (multiple - 1);
  }
  return nodes;
}

double node_count(const NodeRange& nodes) {
  const Size3 size = nodes.size();
  return static_cast<double>(size[0]) * static_cast<double>(size[1]) * static_cast<double>(size[2]);
}

// Screening adds an exponential to every pair, and smearing a polynomial to many.
double law_cost(const PairLaw& law) {
  return law.screened() || law.smeared() ? 2.5 : 0;
}

double spline_cost(std::size_t grade, const Costs& costs) {
  return std::pow(kGrades.at(grade).order / 8.0, 3) * costs.atom;
}

double interpolation_cost(const Targets& targets, std::size_t grade, const Costs& costs) {
  return static_cast<double>(targets.count()) *
         (targets.grid ? costs.grid_point : spline_cost(grade, costs));
}

}  // namespace

std::size_t grade_for(double tolerance) {
  std::size_t grade = 0;
  while (grade + 1 < kGrades.size() && 2 * kGrades[grade].error > tolerance) ++grade;
  return grade;
}

Size3 NodeRange::size() const {
  Size3 result;
  for (int a = 0; a < 3; ++a) result[a] = static_cast<std::size_t>(last[a] - first[a] + 1);
  return result;
}

NodeRange NodeRange::coarser(int order) const {
  NodeRange result;
  for (int a = 0; a < 3; ++a) {
    result.first[a] = (first[a] - order / 2 + 1) >> 1;
    result.last[a] = (last[a] + order / 2) >> 1;
  }
  return result;
}

Lattice FastPlan::lattice(const NodeRange& nodes) const {
  Lattice result;
  for (int a = 0; a < 3; ++a) {
    result.origin[a] = nodes.first[a] * step;
    result.step[a] = step;
    result.size[a] = static_cast<std::int32_t>(nodes.size()[a]);
  }
  return result;
}

// Each mesh with its coarser ones, and two arrays for the products in between.
double FastPlan::mesh_bytes() const {
  const double from = node_count(sources), to = node_count(targets);
  return sizeof(float) * (1.2 * (from + to) + 2 * std::max(from, to));
}

std::optional<CostedPlan> plan_fast(const PotentialProblem& problem, std::size_t grade,
                                    const BackendInfo& backend, const MoreTargets& more) {
  const Grade& setting = kGrades.at(grade);
  const Costs& costs = backend.tuning.of<FieldTuning>().costs;
  const auto atoms = static_cast<double>(problem.atoms.size());
  const auto targets = static_cast<double>(problem.targets.count());
  const bool on_grid = problem.targets.grid.has_value();
  const Box atom_box = bounding_box(problem.atoms.positions), target_box = problem.targets.box();
  const NearShare near_share(problem, target_box);
  const Targets among_atoms{std::nullopt, problem.atoms.positions};
  const NearShare more_share({problem.atoms, among_atoms, problem.law}, atom_box);
  Box mesh_box = target_box;
  mesh_box.include(more.box);

  // The meshes' budget: two fifths of the map's bytes, plus the atoms', plus 32 MB.
  const double budget = std::min(1.6 * targets + sizeof(Particle) * atoms + 32e6,
                                 static_cast<double>(backend.memory_bytes) / 4);
  const double pair_cost = (on_grid ? costs.near_pair * (setting.degree + 7) / 17  //
                                    : costs.near_point_pair) +
                           law_cost(problem.law);
  const double fixed_cost = linear_cost(problem, grade, costs);

  std::optional<CostedPlan> best;
  for (int k = 0; k < kStepsTried; ++k) {
    FastPlan plan{problem.law, grade, to_fixed(kFinestStep * std::exp2(k / 4.0)), {}, {}};
    // The meshes carry point charges, so the near field must reach past the smearing.
    if (plan.cutoff() < problem.law.smearing * std::sqrt(2 * std::log(10 / setting.error)))
      continue;
    // Rounding the sources outward lets most frames of a trajectory share a plan.
    plan.sources = nodes_round(atom_box, plan.spacing(), setting.order, 4);
    plan.targets = nodes_round(mesh_box, plan.spacing(), setting.order, 1);
    const double from = node_count(plan.sources), to = node_count(plan.targets);
    const double largest = std::max(from, to);
    if (plan.mesh_bytes() > budget || largest > 1e9 ||
        sizeof(float) * largest > static_cast<double>(backend.max_buffer_bytes)) {
      continue;
    }
    double near_cost = atoms * targets * near_share(plan.cutoff()) * pair_cost;
    if (more.points > 0) {
      near_cost += atoms * more.points * more_share(plan.cutoff()) * costs.near_point_pair;
    }
    if (best && fixed_cost + near_cost > best->cost) break;
    const double mesh_cost = costs.mesh_node * (from + to) / 2 * setting.per_octave / 2;
    const double cost = fixed_cost + near_cost + mesh_cost;
    if (!best || cost < best->cost)
      best = {plan, atom_box, cost, near_cost + interpolation_cost(problem.targets, grade, costs)};
  }
  return best;
}

double linear_cost(const PotentialProblem& problem, std::size_t grade, const Costs& costs) {
  const auto atoms = static_cast<double>(problem.atoms.size());
  return costs.fast_setup + atoms * (costs.atom + spline_cost(grade, costs)) / 2 +
         interpolation_cost(problem.targets, grade, costs);
}

double direct_cost(const PotentialProblem& problem, const Costs& costs) {
  const Targets& targets = problem.targets;
  const double pair_cost = (targets.grid ? 1 : costs.point_pair) + law_cost(problem.law);
  return static_cast<double>(problem.atoms.size()) * static_cast<double>(targets.count()) *
         pair_cost;
}

}  // namespace darkfield
