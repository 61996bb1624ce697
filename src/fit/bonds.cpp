#include "fit/bonds.hpp"

#include <cmath>
#include <map>

#include "base/elements.hpp"

namespace darkfield {
namespace {

using Colours = std::vector<std::size_t>;

// Gives atoms the same new colour if their old colours and signatures match. Returns the count of
// colours.
template <class Signature>
std::size_t recolour(Colours& colours, const Signature& signature) {
  std::map<std::vector<std::size_t>, std::size_t> seen;
  Colours next(colours.size());
  for (std::size_t atom = 0; atom < colours.size(); ++atom) {
    std::vector<std::size_t> key = signature(atom);
    std::ranges::sort(key);
    key.push_back(colours[atom]);
    next[atom] = seen.try_emplace(std::move(key), seen.size()).first->second;
  }
  colours = std::move(next);
  return seen.size();
}

// Colour refinement (1-dimensional Weisfeiler-Leman), to a fixed point.
void refine(const BondGraph& graph, Colours& colours) {
  const auto neighbourhood = [&](std::size_t atom) {
    std::vector<std::size_t> key;
    for (const std::size_t other : graph.neighbours[atom]) key.push_back(colours[other]);
    return key;
  };
  for (std::size_t before = 0, now = 0; (now = recolour(colours, neighbourhood)) != before;)
    before = now;
}

// Each reachable atom's colour, combined with its distance in bonds from `start`.
std::vector<std::size_t> surroundings(const BondGraph& graph, const Colours& colours,
                                      std::size_t start) {
  std::vector<std::size_t> steps(graph.size(), SIZE_MAX), queue{start}, key;
  steps[start] = 0;
  for (std::size_t i = 0; i < queue.size(); ++i) {
    const std::size_t atom = queue[i];
    key.push_back(steps[atom] * graph.size() + colours[atom]);
    for (const std::size_t other : graph.neighbours[atom]) {
      if (steps[other] != SIZE_MAX) continue;
      steps[other] = steps[atom] + 1;
      queue.push_back(other);
    }
  }
  return key;
}

}  // namespace

BondGraph find_bonds(std::span<const std::uint8_t> elements, std::span<const Vec3> positions) {
  BondGraph graph{{elements.begin(), elements.end()}, std::vector<AtomGroup>(elements.size())};
  for (const auto& [a, b] : bonds_by_distance(elements, positions)) {
    graph.neighbours[a].push_back(b);
    graph.neighbours[b].push_back(a);
  }
  for (AtomGroup& neighbours : graph.neighbours) std::ranges::sort(neighbours);
  return graph;
}

std::optional<BrokenBond> broken_bond(std::span<const std::uint8_t> elements,
                                      std::span<const Vec3> first, std::span<const Vec3> second) {
  constexpr double kStretch = 1.3;
  constexpr double kLooseIon = 1.4;  // Å; larger atoms, such as Na, change partners freely
  const std::array graphs{find_bonds(elements, first), find_bonds(elements, second)};
  for (std::size_t i = 0; i < elements.size(); ++i) {
    for (const bool in_first : {true, false}) {
      const auto near = in_first ? first : second, far = in_first ? second : first;
      for (const std::size_t j : graphs[in_first ? 0 : 1].neighbours[i]) {
        if (std::max(covalent_radius(elements[i]), covalent_radius(elements[j])) > kLooseIon ||
            std::ranges::count(graphs[in_first ? 1 : 0].neighbours[i], j) > 0) {
          continue;
        }
        if (distance_squared(far[i], far[j]) >
            kStretch * kStretch * distance_squared(near[i], near[j]))
          return BrokenBond{i, j, in_first};
      }
    }
  }
  return std::nullopt;
}

std::vector<AtomGroup> equivalent_atoms(const BondGraph& graph) {
  Colours colours(graph.size());
  for (std::size_t i = 0; i < graph.size(); ++i)
    colours[i] = graph.elements[i] != 0 ? graph.elements[i] : kElements + 1 + i;
  refine(graph, colours);
  // Neighbours alone cannot tell rings of different sizes apart.
  recolour(colours, [&](std::size_t atom) {
    const bool may_be_in_ring = graph.neighbours[atom].size() > 1;
    return may_be_in_ring ? surroundings(graph, colours, atom) : std::vector<std::size_t>();
  });
  refine(graph, colours);

  std::vector<AtomGroup> groups(graph.size());
  for (std::size_t i = 0; i < graph.size(); ++i) groups[colours[i]].push_back(i);
  std::erase_if(groups, [](const AtomGroup& group) { return group.size() < 2; });
  return groups;
}

std::vector<AtomGroup> methyls_and_methylenes(const BondGraph& graph) {
  std::vector<AtomGroup> groups;
  for (std::size_t i = 0; i < graph.size(); ++i) {
    if (graph.elements[i] != kCarbon) continue;
    AtomGroup group{i};
    for (const std::size_t other : graph.neighbours[i]) {
      if (graph.elements[other] == kHydrogen) group.push_back(other);
    }
    if (group.size() > 2) groups.push_back(std::move(group));
  }
  return groups;
}

}  // namespace darkfield
