// SYBYL atom types and bond orders for MOL2, perceived from connectivity alone.
#include <map>
#include <numeric>

#include "base/elements.hpp"
#include "fit/io/charge_writers.hpp"

namespace darkfield {
namespace {

class Perception {
 public:
  explicit Perception(const BondGraph& graph) : graph_(graph), spare_(graph.size()) {
    for (std::size_t i = 0; i < graph.size(); ++i) spare_[i] = std::max(valence(i) - degree(i), 0);
    pair_up();
    // An unmatched valence pairs with a cationic nitrogen, as in nitro groups and pyridinium.
    for (std::size_t i = 0; i < graph.size(); ++i) {
      if (!is(i, kNitrogen) || degree(i) > 3 || spare_[i] > 0 || partners(i) == 0) continue;
      spare_[i] = 1;
      pair_up();
    }
  }

  int order(std::size_t i, std::size_t j) const {
    const auto found = extra_.find(std::minmax(i, j));
    return found == extra_.end() ? 1 : 1 + found->second;
  }

  std::string type(std::size_t i) const {
    const int multiple = extra_bonds(i), oxygens = end_oxygens(i);
    switch (graph_.elements[i]) {
      case 0:
        return "Du";
      case kCarbon:
        return degree(i) >= 4 ? "C.3" : degree(i) == 3 ? "C.2" : "C.1";
      case kNitrogen:
        return nitrogen_type(i);
      case kOxygen:
        if (degree(i) == 1 && is_acid_anion(graph_.neighbours[i][0])) return "O.co2";
        return multiple > 0 ? "O.2" : "O.3";
      case kPhosphorus:
        return "P.3";
      case kSulfur:
        if (degree(i) > 2 && oxygens > 0) return oxygens == 1 ? "S.O" : "S.O2";
        return multiple > 0 ? "S.2" : "S.3";
      default:
        return std::string(element_symbol(graph_.elements[i]));
    }
  }

 private:
  bool is(std::size_t i, std::uint8_t element) const { return graph_.elements[i] == element; }
  int degree(std::size_t i) const { return static_cast<int>(graph_.neighbours[i].size()); }

  template <class Test>
  int neighbours_that(std::size_t i, const Test& test) const {
    return static_cast<int>(std::ranges::count_if(graph_.neighbours[i], test));
  }
  int end_oxygens(std::size_t i) const {
    return neighbours_that(i, [&](std::size_t j) { return is(j, kOxygen) && degree(j) == 1; });
  }
  int partners(std::size_t i) const {
    return neighbours_that(i, [&](std::size_t j) { return spare_[j] > 0 && order(i, j) < 3; });
  }
  int extra_bonds(std::size_t i) const {
    int count = 0;
    for (const std::size_t j : graph_.neighbours[i]) count += order(i, j) - 1;
    return count;
  }
  bool is_acid_anion(std::size_t i) const {
    return (is(i, kCarbon) || is(i, kPhosphorus)) && degree(i) > 2 && end_oxygens(i) > 1;
  }

  int valence(std::size_t i) const {
    if (is(i, kCarbon)) return 4;
    if (is(i, kNitrogen)) return 3;
    if (is(i, kOxygen)) return 2;
    if (is(i, kPhosphorus)) return degree(i) > 3 ? 5 : 3;
    if (is(i, kSulfur)) return degree(i) > 2 ? 2 * degree(i) - 2 : 2;
    return 0;
  }

  // Greedy matching: the atom with the fewest possible partners gets the next multiple bond.
  void pair_up() {
    const auto need = [&](std::size_t i) {
      // A carbon must have its bond; an oxygen or a nitrogen may carry a charge in place of one.
      const int choices = spare_[i] > 0 ? partners(i) : 0;
      return choices == 0 ? INT32_MAX : 2 * choices + (is(i, kCarbon) ? 0 : 1);
    };
    AtomGroup atoms(graph_.size());
    std::iota(atoms.begin(), atoms.end(), 0);
    while (true) {
      const std::size_t i = std::ranges::min(atoms, {}, need);
      if (need(i) == INT32_MAX) return;
      const std::size_t j = std::ranges::min(graph_.neighbours[i], {}, [&](std::size_t other) {
        return order(i, other) < 3 ? need(other) : INT32_MAX;
      });
      ++extra_[std::minmax(i, j)];
      --spare_[i];
      --spare_[j];
    }
  }

  std::string nitrogen_type(std::size_t i) const {
    if (degree(i) > 3) return "N.4";
    if (degree(i) < 3) return extra_bonds(i) > 1 ? "N.1" : "N.2";
    const auto carbonyl = [&](std::size_t j) {
      return is(j, kCarbon) && degree(j) == 3 && end_oxygens(j) > 0;
    };
    if (neighbours_that(i, carbonyl) > 0) return "N.am";
    const auto conjugated = [&](std::size_t j) { return degree(j) < 4 && extra_bonds(j) > 0; };
    return neighbours_that(i, conjugated) > 0 ? "N.pl3" : "N.3";
  }

  const BondGraph& graph_;
  std::vector<int> spare_;  // bonds that an atom still lacks
  std::map<std::pair<std::size_t, std::size_t>, int> extra_;
};

}  // namespace

Mol2Topology sybyl_topology(const BondGraph& graph) {
  const Perception perceived(graph);
  Mol2Topology topology;
  for (std::size_t i = 0; i < graph.size(); ++i) {
    topology.types.push_back(perceived.type(i));
    for (const std::size_t j : graph.neighbours[i]) {
      if (j > i) topology.bonds.push_back({i, j, perceived.order(i, j)});
    }
  }
  return topology;
}

}  // namespace darkfield
