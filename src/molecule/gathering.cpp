#include "molecule/gathering.hpp"

#include <algorithm>
#include <cmath>
#include <deque>
#include <functional>
#include <map>

#include "base/labels.hpp"
#include "base/point_grid.hpp"

namespace darkfield {

Vec3 centre_of(std::span<const Vec3> positions) {
  Vec3 sum{};
  for (const Vec3& position : positions) sum = moved(sum, position, 1);
  return moved({}, sum, 1 / static_cast<double>(positions.size()));
}

Vec3 centre_of(std::span<const Vec3> positions, std::span<const std::uint32_t> atoms) {
  Vec3 sum{};
  for (const std::uint32_t atom : atoms) sum = moved(sum, positions[atom], 1);
  return moved({}, sum, 1 / static_cast<double>(atoms.size()));
}

void Unwrapper::translate(std::span<const std::uint32_t> some, const Vec3& by) {
  if (by == Vec3{}) return;
  has_moved_ = true;
  for (const std::uint32_t molecule : some) {
    for (const std::uint32_t atom : molecules_.atoms[molecule])
      positions_[atom] = moved(positions_[atom], by, 1);
  }
}

void Unwrapper::make_whole(std::span<const std::uint32_t> some) {
  for (const std::uint32_t& molecule : some) {
    if (molecules_.is_periodic[molecule]) continue;
    const std::span<const std::uint32_t> atoms = molecules_.atoms[molecule];
    Vec3 mean_move{};
    for (const std::uint32_t atom : atoms.subspan(1)) {
      const std::uint32_t from = molecules_.reached_from[atom];
      const Vec3 offset = difference(positions_[atom], positions_[from]);
      const Vec3 bond = lattice_.nearest(offset);
      if (dot(bond, bond) > kBrokenBond * kBrokenBond) broken_ = {from, atom};
      if (bond == offset) continue;
      has_moved_ = true;
      positions_[atom] = moved(positions_[from], bond, 1);
      mean_move = moved(mean_move, difference(bond, offset), 1 / static_cast<double>(atoms.size()));
    }
    translate({&molecule, 1}, lattice_.shortening(mean_move));
  }
}

// Prim's algorithm for a maximum spanning forest, whose edges are a molecule's contacts at one
// shift. A `member` is an index in `some`.
class Unwrapper::Flood {
 public:
  Flood(Unwrapper& unwrapper, std::span<const std::uint32_t> some, std::uint32_t largest,
        bool finds_windings)
      : unwrapper_(unwrapper), some_(some), finds_windings_(finds_windings), members_(some.size()) {
    std::vector<Vec3> points;
    for (std::uint32_t member = 0; member < some.size(); ++member) {
      if (member == largest && !finds_windings) continue;  // it is placed first, and never sought
      for_heavy_atoms(member, [&](const Vec3& position) {
        points.push_back(position);
        owners_.push_back(member);
      });
    }
    const double reach = unwrapper.structure_.contact_reach();
    images_ = unwrapper.lattice_.images(points, reach);
    grid_.emplace(images_.positions, reach);
  }

  bool has_placed(std::uint32_t member) const { return members_[member].is_placed; }

  Cluster from(std::uint32_t seed) {
    Cluster cluster;
    offers_[0].push_back({seed, {}});
    while (!offers_.empty()) {
      std::deque<Offer>& equals = offers_.begin()->second;
      if (equals.empty()) {
        offers_.erase(offers_.begin());
        continue;
      }
      const Offer best = equals.front();
      equals.pop_front();
      if (!has_placed(best.member)) place(best, cluster);
    }
    return cluster;
  }

 private:
  struct Tally {
    Vec3 shift;
    std::uint32_t contacts;
  };
  struct Member {
    std::vector<Tally> tallies;
    Vec3 shift{};
    bool is_placed = false;
  };
  struct Offer {
    std::uint32_t member;
    Vec3 shift;
  };

  template <class Visit>
  void for_heavy_atoms(std::uint32_t member, const Visit& visit) const {
    const std::span<const std::uint32_t> atoms = unwrapper_.molecules_.atoms[some_[member]];
    for (const std::uint32_t atom : atoms) {
      if (atoms.size() <= 2 || unwrapper_.structure_.element(atom) != kHydrogen)
        visit(unwrapper_.positions_[atom]);
    }
  }

  void place(const Offer& offer, Cluster& cluster) {
    const Periodicity& lattice = unwrapper_.lattice_;
    members_[offer.member] = {{}, offer.shift, true};
    unwrapper_.translate(some_.subspan(offer.member, 1), lattice.translation(offer.shift));
    cluster.molecules.push_back(some_[offer.member]);
    cluster.atoms += unwrapper_.molecules_.atoms[some_[offer.member]].size();
    touched_.clear();
    for_heavy_atoms(offer.member, [&](const Vec3& position) {
      const Vec3 own = lattice.shift_into_cell(position);
      grid_->visit_near(moved(position, lattice.translation(own), 1), [&](std::uint32_t i, double) {
        const std::uint32_t other = owners_[images_.origins[i]];
        const Vec3 shift = difference(images_.shifts[i], own);
        if (!has_placed(other)) return count_contact(other, shift);
        if (finds_windings_ && shift != members_[other].shift)
          add_winding(cluster.windings, difference(shift, members_[other].shift));
      });
    });
    std::ranges::sort(touched_);
    touched_.erase(std::unique(touched_.begin(), touched_.end()), touched_.end());
    for (const std::uint32_t other : touched_) {
      // Among equals, a molecule stays where it is.
      for (const auto& [shift, contacts] : members_[other].tallies)
        offers_[2 * std::size_t{contacts} + (shift == Vec3{} ? 1 : 0)].push_back({other, shift});
    }
  }

  void count_contact(std::uint32_t member, const Vec3& shift) {
    std::vector<Tally>& tallies = members_[member].tallies;
    const auto found = std::ranges::find(tallies, shift, &Tally::shift);
    ++(found == tallies.end() ? tallies.emplace_back(Tally{shift, 0}) : *found).contacts;
    if (touched_.empty() || touched_.back() != member) touched_.push_back(member);
  }

  void add_winding(std::vector<Vec3>& windings, const Vec3& shift) const {
    const Vec3 winding = unwrapper_.lattice_.translation(shift);
    const auto is_parallel = [&](const Vec3& other) {
      return length_of(cross(other, winding)) < 1e-6 * length_of(other) * length_of(winding);
    };
    if (windings.size() < 2 && std::ranges::none_of(windings, is_parallel))
      windings.push_back(winding);
  }

  Unwrapper& unwrapper_;
  std::span<const std::uint32_t> some_;
  bool finds_windings_;
  std::vector<Member> members_;
  Indices owners_;  // the member of each point
  PeriodicImages images_;
  std::optional<PointGrid> grid_;
  // By score, and among equals the oldest first.
  std::map<std::size_t, std::deque<Offer>, std::greater<>> offers_;
  Indices touched_;
};

std::vector<Cluster> Unwrapper::join_clusters(std::span<const std::uint32_t> some,
                                              bool finds_windings) {
  if (some.empty()) return {};
  const auto size_of = [&](std::uint32_t member) { return molecules_.atoms[some[member]].size(); };
  if (some.size() == 1 && !finds_windings) return {{{some[0]}, size_of(0)}};
  Indices seeds = indices_below(some.size());
  std::ranges::stable_sort(seeds, std::greater(), size_of);
  Flood flood(*this, some, seeds[0], finds_windings);
  std::vector<Cluster> clusters;
  for (const std::uint32_t seed : seeds) {
    if (!flood.has_placed(seed)) clusters.push_back(flood.from(seed));
  }
  std::ranges::stable_sort(clusters, std::greater(), &Cluster::atoms);
  return clusters;
}

void Unwrapper::gather(std::span<const std::uint32_t> some) {
  if (some.size() < 2) return;
  const Indices atoms = molecules_.atoms_of(some);
  const Vec3 before = centre_of(positions_, atoms);
  const std::vector<Cluster> clusters = join_clusters(some, false);
  if (clusters.size() > 1) {
    const AtomTree tree(positions_, molecules_.atoms_of(clusters[0].molecules), lattice_);
    for (const Cluster& cluster : std::span(clusters).subspan(1))
      bring_near(cluster.molecules, tree);
  }
  // A solute stays where it is. A droplet has none, and goes where the fewest of its atoms move.
  constexpr std::size_t kSolventAtoms = 6;
  if (molecules_.atoms[clusters[0].molecules[0]].size() <= kSolventAtoms)
    translate(some, lattice_.shortening(difference(centre_of(positions_, atoms), before)));
}

void Unwrapper::bring_near(std::span<const std::uint32_t> together, const AtomTree& tree) {
  double least = Box::kInfinity;
  Vec3 offset{};
  for (const std::uint32_t molecule : together) {
    for (const std::uint32_t atom : molecules_.atoms[molecule]) {
      const std::optional<AtomTree::Found> found = tree.nearest(positions_[atom], least);
      if (!found) continue;
      least = found->distance;
      offset = difference(positions_[atom], positions_[found->atom]);
    }
  }
  translate(together, lattice_.shortening(offset));
}

void Unwrapper::bring_near(std::span<const std::uint32_t> some,
                           std::span<const std::uint32_t> atoms) {
  if (some.empty()) return;
  // Most lie in a thin shell. The rest are left to the tree.
  constexpr double kShell = 6;  // Å
  const NearAtoms shell(positions_, atoms, lattice_, kShell);
  std::optional<AtomTree> tree;
  for (const std::uint32_t& molecule : some) {
    std::optional<AtomTree::Found> best;
    Vec3 offset{};
    for (const std::uint32_t atom : molecules_.atoms[molecule]) {
      const std::optional<AtomTree::Found> found = shell.nearest(positions_[atom]);
      if (!found || (best && best->distance <= found->distance)) continue;
      best = found;
      offset = difference(positions_[atom], positions_[found->atom]);
    }
    if (best) {
      translate({&molecule, 1}, lattice_.shortening(offset));
      continue;
    }
    if (!tree) tree.emplace(positions_, atoms, lattice_);
    bring_near({&molecule, 1}, *tree);
  }
}

SlabShape join_slab(std::span<Vec3> positions, std::span<const double> charges, const Cell& cell,
                    const Vec3& home) {
  constexpr double kVacuum = 3.5;  // Å; the planes of matter's atoms are nearer than this
  const Vec3 across = cell.reciprocal()[2];
  const double vacuum = kVacuum * length_of(across);
  double low = Box::kInfinity, high = -low;
  for (const Vec3& position : positions) {
    low = std::min(low, dot(across, position));
    high = std::max(high, dot(across, position));
  }
  if (1 - (high - low) > vacuum) return SlabShape::in_one_piece;

  // The widest gap between the atoms' fractions along c.
  constexpr std::size_t kLayers = 1024;
  std::vector<std::array<double, 2>> layers(kLayers + 1, {Box::kInfinity, -Box::kInfinity});
  for (const Vec3& position : positions) {
    const double fraction = dot(across, position);
    auto& [least, most] = layers[std::size_t((fraction - low) / (high - low + 1e-9) * kLayers)];
    least = std::min(least, fraction);
    most = std::max(most, fraction);
  }
  double below = low, above = low, last = low;
  for (const auto& [least, most] : layers) {
    if (least > most) continue;
    if (least - last > above - below) std::tie(below, above) = std::pair(last, least);
    last = most;
  }

  // A few atoms that are scattered through the cell leave gaps by chance.
  const auto count = static_cast<double>(positions.size());
  const double gap = above - below, chance = count * std::pow(std::max(1 - gap, 0.0), count - 1);
  if (gap < vacuum || chance > 1e-3) return SlabShape::without_vacuum;

  const auto is_upper = [&](const Vec3& position) {
    return dot(across, position) > below + gap / 2;
  };
  std::array<double, 2> net{}, gross{};
  for (std::size_t i = 0; i < positions.size(); ++i) {
    net[is_upper(positions[i]) ? 1 : 0] += charges[i];
    gross[is_upper(positions[i]) ? 1 : 0] += std::abs(charges[i]);
  }
  const bool are_plates =
      net[0] * net[1] < 0 && std::abs(net[0]) > gross[0] / 2 && std::abs(net[1]) > gross[1] / 2;
  const bool fits_cell = above - 1 < low && high - 1 < above && low + 1 > below;
  if (are_plates || !fits_cell) return SlabShape::in_one_piece;

  // The upper part sinks by one cell, and both rise by `rise`.
  const double sunk = static_cast<double>(std::ranges::count_if(positions, is_upper)) / count;
  const double rise = std::round(dot(across, difference(home, centre_of(positions))) + sunk);
  for (Vec3& position : positions) {
    const double cells = is_upper(position) ? rise - 1 : rise;
    if (cells != 0) position = moved(position, cell.edges[2], cells);
  }
  return SlabShape::joined;
}

}  // namespace darkfield
