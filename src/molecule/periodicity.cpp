#include "molecule/periodicity.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

namespace darkfield {
namespace {

constexpr std::size_t kLeafAtoms = 8;

Cell shortest_edges(const Cell& cell, Boundary boundary) {
  if (boundary != Boundary::slab) return cell.reduced();
  // A normal that is longer than a and b stays the third edge, and leaves them in their plane.
  const Vec3 lengths = cell.lengths();
  return Cell::slab(cell.edges[0], cell.edges[1], lengths[0] + lengths[1]).reduced();
}

}  // namespace

Periodicity::Periodicity(const Cell& cell, Boundary boundary)
    : repeats_(std::array{0, 3, 2}[static_cast<int>(boundary)]),
      cell_(shortest_edges(cell, boundary)),
      reciprocal_(cell_.reciprocal()),
      nearest_(cell, boundary) {}

Vec3 Periodicity::shift_into_cell(const Vec3& point) const {
  Vec3 shift{};
  for (int a = 0; a < repeats_; ++a) shift[a] = -std::floor(dot(reciprocal_[a], point));
  return shift;
}

AtomTree::AtomTree(std::span<const Vec3> positions, std::span<const std::uint32_t> atoms,
                   const Periodicity& lattice)
    : lattice_(lattice), balls_(2 * std::bit_ceil(ceil_div(atoms.size(), kLeafAtoms))) {
  entries_.reserve(atoms.size());
  for (const std::uint32_t atom : atoms) entries_.push_back({positions[atom], atom});
  if (!entries_.empty()) build(0, entries_);
}

void AtomTree::build(std::size_t ball, std::span<Entry> entries) {
  Box box;
  for (const Entry& entry : entries) box.include(entry.position);
  const Vec3 sides = difference(box.high, box.low), centre = moved(box.low, sides, 0.5);
  double squared = 0;
  for (const Entry& entry : entries)
    squared = std::max(squared, distance_squared(entry.position, centre));
  balls_[ball] = {centre, std::sqrt(squared) + 1e-6};
  if (entries.size() <= kLeafAtoms) return;
  const std::ptrdiff_t axis = std::ranges::max_element(sides) - sides.begin();
  const std::size_t half = entries.size() / 2;
  std::nth_element(
      entries.begin(), entries.begin() + static_cast<std::ptrdiff_t>(half), entries.end(),
      [axis](const Entry& a, const Entry& b) { return a.position[axis] < b.position[axis]; });
  build(2 * ball + 1, entries.first(half));
  build(2 * ball + 2, entries.subspan(half));
}

void AtomTree::descend(std::size_t ball, std::span<const Entry> entries, Vec3 place,
                       Search& search) const {
  if (entries.empty() || (search.found && search.takes_any)) return;
  // The image that is nearest to this ball is most often the nearest to those within it.
  place = moved(place, lattice_.shortening(difference(place, balls_[ball].centre)), 1);
  const double limit = search.reach + balls_[ball].radius;
  if (distance_squared(place, balls_[ball].centre) > limit * limit) return;
  if (entries.size() <= kLeafAtoms) {
    for (const Entry& entry : entries) {
      const Vec3 offset = lattice_.nearest(difference(place, entry.position));
      if (dot(offset, offset) > search.reach * search.reach) continue;
      search.reach = length_of(offset);
      search.found = {entry.atom, search.reach};
    }
    return;
  }
  const std::size_t first = 2 * ball + 1, half = entries.size() / 2;
  const std::array halves{entries.first(half), entries.subspan(half)};
  const auto away = [&](std::size_t i) { return distance_squared(place, balls_[i].centre); };
  const std::size_t nearer = away(first) <= away(first + 1) ? 0 : 1;
  for (const std::size_t i : {nearer, 1 - nearer}) descend(first + i, halves[i], place, search);
}

std::optional<AtomTree::Found> AtomTree::nearest(const Vec3& place, double reach) const {
  Search search{reach, false};
  descend(0, entries_, place, search);
  return search.found;
}

bool AtomTree::has_near(const Vec3& place, double reach) const {
  Search search{reach, true};
  descend(0, entries_, place, search);
  return search.found.has_value();
}

NearAtoms::NearAtoms(std::span<const Vec3> positions, std::span<const std::uint32_t> atoms,
                     const Periodicity& lattice, double reach)
    : lattice_(lattice), reach_(reach) {
  constexpr double kLongestReach = 10, kLeastSide = 2;  // Å
  const bool is_thin = !lattice.is_open() && std::ranges::min(lattice.cell().heights()) <= reach;
  if (atoms.empty() || reach > kLongestReach || is_thin) {
    tree_.emplace(positions, atoms, lattice);
    return;
  }
  std::vector<Vec3> own;
  own.reserve(atoms.size());
  for (const std::uint32_t atom : atoms) own.push_back(positions[atom]);
  const PeriodicImages images = lattice.images(own, reach);
  const double side = std::max(reach, kLeastSide);
  for (const Vec3& point : images.positions) {
    for (const double sign : {-1.0, 1.0}) box_.include(moved(point, {side, side, side}, sign));
  }
  per_side_ = 1 / side;
  const auto bins = [&](int a) { return std::floor(box_.side(a) * per_side_) + 3; };
  constexpr double kMostBinsEach = 32, kSparePoints = 8192;
  if (bins(0) * bins(1) * bins(2) >
      kMostBinsEach * (kSparePoints + static_cast<double>(images.positions.size()))) {
    tree_.emplace(positions, atoms, lattice);
    return;
  }
  for (int a = 0; a < 3; ++a) size_[a] = static_cast<std::size_t>(bins(a));
  starts_.resize(volume(size_) + 1);
  for (const Vec3& point : images.positions) ++starts_[flatten(bin_of(point), size_)];
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  points_.resize(images.positions.size());
  atoms_.resize(points_.size());
  for (std::size_t i = 0; i < points_.size(); ++i) {
    const std::uint32_t at = --starts_[flatten(bin_of(images.positions[i]), size_)];
    points_[at] = images.positions[i];
    atoms_[at] = atoms[images.origins[i]];
  }
}

Size3 NearAtoms::bin_of(const Vec3& place) const {
  Size3 bin;
  for (int a = 0; a < 3; ++a)
    bin[a] = 1 + static_cast<std::int64_t>((place[a] - box_.low[a]) * per_side_);
  return bin;
}

std::optional<AtomTree::Found> NearAtoms::find(Vec3 place, bool takes_any) const {
  if (tree_ && !takes_any) return tree_->nearest(place, reach_);
  if (tree_)
    return tree_->has_near(place, reach_) ? std::optional(AtomTree::Found{}) : std::nullopt;
  place = moved(place, lattice_.translation(lattice_.shift_into_cell(place)), 1);
  for (int a = 0; a < 3; ++a) {
    if (!(place[a] >= box_.low[a] && place[a] <= box_.high[a])) return std::nullopt;
  }
  const auto [x, y, z] = bin_of(place);
  double least = reach_ * reach_;
  std::optional<std::uint32_t> best;
  for (const std::size_t i : {x, x - 1, x + 1}) {
    for (const std::size_t j : {y, y - 1, y + 1}) {
      const std::uint32_t* row = &starts_[flatten({i, j, z - 1}, size_)];
      for (std::uint32_t at = row[0]; at < row[3]; ++at) {
        const double squared = distance_squared(place, points_[at]);
        if (squared > least) continue;
        if (takes_any) return AtomTree::Found{};
        least = squared;
        best = atoms_[at];
      }
    }
  }
  if (!best) return std::nullopt;
  return AtomTree::Found{*best, std::sqrt(least)};
}

}  // namespace darkfield
