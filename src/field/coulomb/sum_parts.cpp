#include "field/coulomb/sum_parts.hpp"

#include "base/random.hpp"

namespace darkfield {
namespace {

// A box that holds some of `positions`, with empty space between it and most of the others. `all`
// is their bounding box.
std::optional<Box> find_cluster(std::span<const Vec3> positions, const Box& all) {
  constexpr std::size_t kLookedAt = 256, kTail = 5;
  constexpr double kMeshMargin = 20;  // Å; less empty space than this saves nothing
  Random random{positions.size()};
  std::array<std::array<double, kLookedAt>, 3> sorted{};
  for (std::size_t i = 0; i < kLookedAt; ++i) {
    const Vec3& position = positions[random.below(positions.size())];
    for (int a = 0; a < 3; ++a) sorted[a][i] = position[a];
  }
  Box core, before_gap = all;
  double shrinking = 1, longest = 0, widest = 0;
  for (int a = 0; a < 3; ++a) {
    std::ranges::sort(sorted[a]);
    const std::span bulk = std::span(sorted[a]).subspan(kTail, kLookedAt - 2 * kTail);
    const double slack = (bulk.back() - bulk.front()) / 3;
    core.low[a] = std::max(bulk.front() - slack, all.low[a]);
    core.high[a] = std::min(bulk.back() + slack, all.high[a]);
    shrinking *= (core.side(a) + kMeshMargin) / (all.side(a) + kMeshMargin);
    longest = std::max(longest, all.side(a));
    for (std::size_t i = 1; i < bulk.size(); ++i) {
      if (bulk[i] - bulk[i - 1] <= widest) continue;
      widest = bulk[i] - bulk[i - 1];
      before_gap = all;
      before_gap.high[a] = bulk[i] - widest / 2;
    }
  }
  if (shrinking < 0.5) return core;
  if (widest > std::max(longest / 16, kMeshMargin)) return before_gap;
  return std::nullopt;
}

using Halves = std::array<SumPart, 2>;

Halves cut_atoms(const SumPart& part, const Atoms& atoms, const Box& cluster) {
  const std::array sides{std::make_shared<Atoms>(), std::make_shared<Atoms>()};
  for (std::size_t i = 0; i < atoms.size(); ++i) {
    Atoms& side = *sides[cluster.contains(atoms.positions[i]) ? 0 : 1];
    side.positions.push_back(atoms.positions[i]);
    side.charges.push_back(atoms.charges[i]);
  }
  return {{{sides[0], part.points}, {sides[1], part.points}}};
}

Halves cut_points(const SumPart& part, std::span<const Vec3> points, const Box& cluster) {
  const std::array sides{std::make_shared<PointSubset>(), std::make_shared<PointSubset>()};
  for (std::size_t i = 0; i < points.size(); ++i) {
    PointSubset& side = *sides[cluster.contains(points[i]) ? 0 : 1];
    side.indices.push_back(part.points ? part.points->indices[i] : i);
    side.points.push_back(points[i]);
  }
  for (const auto& side : sides) side->targets.points = side->points;
  return {{{part.atoms, sides[0]}, {part.atoms, sides[1]}}};
}

// Splits off a cluster of the atoms or of the points; if both have one, of the set that is wider.
std::optional<Halves> cut_in_two(const SumPart& part, const PotentialProblem& problem) {
  const std::span<const Vec3> atoms = problem.atoms.positions, points = problem.targets.points;
  const Box atom_box = part.plan ? part.plan->atom_box : bounding_box(atoms);
  const std::optional<Box> of_atoms = find_cluster(atoms, atom_box);
  if (!problem.targets.grid) {
    const Box point_box = bounding_box(points);
    const bool wider = distance_squared(point_box.low, point_box.high) >
                       distance_squared(atom_box.low, atom_box.high);
    if (!of_atoms || wider) {
      if (const auto cluster = find_cluster(points, point_box))
        return cut_points(part, points, *cluster);
    }
  }
  if (of_atoms) return cut_atoms(part, problem.atoms, *of_atoms);
  return std::nullopt;
}

struct PartPlanner {
  // Adds `part` to `parts`, whole or cut up, and returns the cost of what it added.
  double add(SumPart part, Method method, int depth) {
    constexpr int kMostCuts = 12;
    constexpr double kNearlyLinear = 1.5, kWorthCutting = 0.8;
    observer.check_cancelled();
    const PotentialProblem problem = part.of(whole);
    const Costs& costs = backend.tuning.of<FieldTuning>().costs;
    part.plan = choose_plan(problem, method, grade, backend);
    part.cost = part.plan ? part.plan->cost : direct_cost(problem, costs);
    const double linear = linear_cost(problem, grade, costs);
    const std::size_t first = parts.size();
    if (method != Method::direct && depth < kMostCuts && part.cost > kNearlyLinear * linear) {
      if (std::optional<Halves> halves = cut_in_two(part, problem)) {
        const auto pairs = [&](const SumPart& half) { return direct_cost(half.of(whole), costs); };
        auto& [larger, smaller] = *halves;
        if (pairs(larger) < pairs(smaller)) std::swap(larger, smaller);
        double cost = linear / 16;  // of copying, and of adding up
        cost += add(std::move(larger), method, depth + 1);
        cost += add(std::move(smaller), Method::automatic, depth + 1);
        if (cost < kWorthCutting * part.cost) return cost;
        parts.resize(first);
      }
    }
    return parts.emplace_back(std::move(part)).cost;
  }

  const PotentialProblem& whole;
  std::size_t grade;
  const BackendInfo& backend;
  const Observer& observer;
  std::vector<SumPart> parts = {};
};

// The part's own targets that lie in `range` of all of them.
Range own_targets(const SumPart& part, Range range) {
  if (!part.points) return range;
  const std::vector<std::size_t>& indices = part.points->indices;
  const auto first = std::ranges::lower_bound(indices, range.first);
  const auto end = std::ranges::lower_bound(indices, range.first + range.count);
  return {static_cast<std::size_t>(first - indices.begin()), static_cast<std::size_t>(end - first)};
}

std::size_t among_all(const SumPart& part, std::size_t own) {
  return part.points ? part.points->indices[own] : own;
}

}  // namespace

std::vector<SumPart> plan_parts(const PotentialProblem& problem, Method method, std::size_t grade,
                                const BackendInfo& backend, const Observer& observer) {
  PartPlanner planner{problem, grade, backend, observer};
  planner.add({}, method, 0);
  return std::move(planner.parts);
}

void SumOfParts::load(const PotentialProblem& problem, std::vector<SumPart> parts,
                      const Observer& observer) {
  parts_ = std::move(parts);
  sums_.resize(parts_.size());
  for (std::size_t p = 0; p < parts_.size(); ++p) {
    observer.check_cancelled();
    if (!sums_[p]) sums_[p] = std::make_unique<PotentialSum>(backend_);
    sums_[p]->load(parts_[p].of(problem), parts_[p].plan);
  }
}

std::size_t SumOfParts::piece(Range remaining) const {
  std::size_t count = remaining.count;
  for (std::size_t p = 0; p < parts_.size(); ++p) {
    const Range own = own_targets(parts_[p], remaining);
    const std::size_t taken = own.count > 0 ? sums_[p]->piece(own) : 0;
    if (taken < own.count)
      count = std::min(count, among_all(parts_[p], own.first + taken) - remaining.first);
  }
  return count;
}

const Array<float>* SumOfParts::evaluate(Range piece, const Tick& tick,
                                         const std::function<void()>& meanwhile,
                                         const SumOutputs& out) {
  const bool is_whole = parts_.size() == 1;
  if (!is_whole) {
    std::ranges::fill(out.values, 0);
    std::ranges::fill(out.electric, 0);
  }
  for (std::size_t p = 0; p < parts_.size(); ++p) {
    const Range own = own_targets(parts_[p], piece);
    if (own.count == 0) continue;
    const Tick part_tick = [&](double share) {
      tick((static_cast<double>(p) + share) / static_cast<double>(parts_.size()));
    };
    if (p > 0) part_tick(0);
    const Array<float>& values = sums_[p]->evaluate(own, part_tick, !out.electric.empty());
    meanwhile();
    if (is_whole) {
      values.download(out.values);
      sums_[p]->electric().download(out.electric);
      return &values;
    }
    const auto add = [&](const Array<float>& from, std::span<float> to) {
      const std::size_t width = from.size() / own.count;
      addend_.reset(from.size());
      from.download(addend_);
      for (std::size_t i = 0; i < from.size(); ++i)
        to[(among_all(parts_[p], own.first + i / width) - piece.first) * width + i % width] +=
            addend_[i];
    };
    add(values, out.values);
    add(sums_[p]->electric(), out.electric);
  }
  return nullptr;
}

}  // namespace darkfield
