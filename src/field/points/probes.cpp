#include "field/points/probes.hpp"

#include <algorithm>
#include <atomic>
#include <bit>
#include <cfloat>
#include <cmath>
#include <numeric>
#include <utility>

#include "base/error.hpp"
#include "base/readable.hpp"
#include "base/threads.hpp"

namespace darkfield {
namespace {

constexpr std::uint32_t kNoAtom = Probes::kNone;

// In Å along each axis: how far rounding moves a coordinate.
constexpr double kThreeDecimals = 0.0005, kTwoDecimals = 0.005, kMostFloatSlack = 0.002;
constexpr double kRoundedTwice = kTwoDecimals + kThreeDecimals;
constexpr double kProbeReach = kRoundedTwice + kMostFloatSlack;

double float_slack(double coordinate) {
  return std::min(FLT_EPSILON * std::abs(coordinate) + 1e-9, kMostFloatSlack);
}

bool within_rounding(const Vec3& atom, const Vec3& point, double rounding) {
  for (int a = 0; a < 3; ++a) {
    if (std::abs(atom[a] - point[a]) > rounding + float_slack(point[a])) return false;
  }
  return true;
}

bool is_on_lattice(const Vec3& position, double step) {
  return std::ranges::all_of(
      position, [&](double x) { return std::abs(std::remainder(x, step)) <= float_slack(x); });
}

// Whether `point` is `atom` rounded to three or two decimals. An atom at multiples of 0.1 Å was
// placed by hand, so a point just beside it is taken to be deliberate.
bool is_rounded_copy(const Vec3& atom, const Vec3& point) {
  if (within_rounding(atom, point, kThreeDecimals)) return true;
  if (!within_rounding(atom, point, kTwoDecimals)) return false;
  // With a fixed number of digits, only the larger coordinates have two decimals.
  Vec3 coarse{};
  for (int a = 0; a < 3; ++a) {
    if (std::abs(atom[a] - point[a]) > kThreeDecimals + float_slack(point[a])) coarse[a] = point[a];
  }
  return is_on_lattice(coarse, 0.01) || (is_on_lattice(atom, 0.01) && !is_on_lattice(atom, 0.1));
}

bool is_near_copy(const Vec3& atom, const Vec3& point) {
  return within_rounding(atom, point, kRoundedTwice);
}

// Whether a charge's own potential is finite, so that the sums must be told to skip it.
bool is_smooth(const PairLaw& law) {
  return law.softening > 0 || law.smearing > 0;
}

// A spatial hash with cells of about 0.25 Å, in which a point's periodic images share its slot.
class CellHash {
 public:
  CellHash(const PotentialProblem& problem, std::size_t least_slots)
      : bits_(std::bit_width(least_slots | 4095)) {
    const bool is_open = problem.boundary == Boundary::open;
    rows_ = is_open ? kIdentity : problem.cell.reciprocal();
    if (problem.boundary == Boundary::slab)
      rows_ = Cell::slab(problem.cell.edges[0], problem.cell.edges[1]).reciprocal();
    for (int a = 0; a < 3; ++a) {
      const bool repeats = !is_open && (a < 2 || problem.boundary == Boundary::periodic);
      const double cells = 4 / length_of(rows_[a]);
      periods_[a] = repeats ? static_cast<std::int64_t>(std::ceil(cells)) : 0;
      rows_[a] = moved({}, rows_[a], repeats ? std::ceil(cells) : cells);
      for (const double part : rows_[a]) reach_[a] += std::abs(part) * kProbeReach;
    }
  }

  std::size_t slots() const { return std::size_t{1} << bits_; }
  std::size_t slot(const Vec3& position) const {
    const Vec3 at = times(rows_, position);
    return hashed({cell(at[0]), cell(at[1]), cell(at[2])});
  }

  // Calls `body` with the slot of each cell within kProbeReach of `position`.
  template <class Body>
  void for_slots_round(const Vec3& position, const Body& body) const {
    const Vec3 at = times(rows_, position), low = difference(at, reach_),
               high = moved(at, reach_, 1);
    for (auto x = cell(low[0]); x <= cell(high[0]); ++x) {
      for (auto y = cell(low[1]); y <= cell(high[1]); ++y) {
        for (auto z = cell(low[2]); z <= cell(high[2]); ++z) body(hashed({x, y, z}));
      }
    }
  }

 private:
  using Index = std::array<std::uint64_t, 3>;

  // Round numbers lie in the middle of a cell, and every coordinate gives a positive index.
  static std::uint64_t cell(double x) { return static_cast<std::int64_t>(x + (0x1p36 + 0.5)); }

  std::size_t hashed(Index index) const {
    for (int a = 0; a < 3; ++a) {
      if (periods_[a] > 0) index[a] %= periods_[a];
    }
    const auto [x, y, z] = index;
    return (x * 0x9E3779B97F4A7C15 + y * 0xBF58476D1CE4E5B9 + z * 0x94D049BB133111EB) >>
           (64 - bits_);
  }

  int bits_;
  Matrix3 rows_;     // give a position in cells
  Vec3 reach_{};     // in cells
  Index periods_{};  // 0 along an open axis
};

// The indices of `all` that lie within kProbeReach of one of `others`, and of a few that do not.
std::vector<std::size_t> close_to_any(const PotentialProblem& problem, std::span<const Vec3> all,
                                      std::span<const Vec3> others) {
  const CellHash hash(problem, 64 * others.size());
  std::vector<bool> taken(hash.slots());
  for (const Vec3& other : others)
    hash.for_slots_round(other, [&](std::size_t slot) { taken[slot] = true; });
  std::vector<std::size_t> close;
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (taken[hash.slot(all[i])]) close.push_back(i);
  }
  return close;
}

template <class Body>
void for_each_on_threads(std::size_t count, const Body& body) {
  parallel_for(ceil_div(count, kWorthThreads), [&](std::size_t block) {
    const std::size_t end = std::min(count, (block + 1) * kWorthThreads);
    for (std::size_t i = block * kWorthThreads; i < end; ++i) body(i);
  });
}

// Marks the atoms that lie within kProbeReach of another, and a few that do not.
std::vector<std::uint8_t> crowded_atoms(const PotentialProblem& problem) {
  const std::vector<Vec3>& positions = problem.atoms.positions;
  const CellHash hash(problem, 16 * positions.size());
  // A slot has a bit for its first atom, and the next bit for any more.
  std::vector<std::atomic<std::uint64_t>> words(hash.slots() / 32);
  const auto first_bit = [](std::size_t slot) { return std::uint64_t{1} << (slot % 32 * 2); };
  for_each_on_threads(positions.size(), [&](std::size_t i) {
    hash.for_slots_round(positions[i], [&](std::size_t slot) {
      const std::uint64_t bit = first_bit(slot);
      if ((words[slot / 32].fetch_or(bit) & bit) != 0) words[slot / 32] |= 2 * bit;
    });
  });
  std::vector<std::uint8_t> is_crowded(positions.size());
  for_each_on_threads(positions.size(), [&](std::size_t i) {
    const std::size_t slot = hash.slot(positions[i]);
    is_crowded[i] = (words[slot / 32] & 2 * first_bit(slot)) != 0 ? 1 : 0;
  });
  return is_crowded;
}

// Finds the atom at a point, among the `candidates`.
class AtomFinder {
 public:
  AtomFinder(const PotentialProblem& problem, std::span<const std::size_t> candidates)
      : atoms_(problem.atoms),
        nearest_(problem.cell, problem.boundary),
        hash_(problem, candidates.size()),
        heads_(hash_.slots(), kNoAtom) {
    for (const std::size_t i : candidates) {
      hash_.for_slots_round(atoms_.positions[i], [&](std::size_t slot) {
        links_.push_back({static_cast<std::uint32_t>(i), heads_[slot]});
        heads_[slot] = links_.size() - 1;
      });
    }
  }

  // The atom's image that is nearest to the point.
  Vec3 image(std::size_t atom, const Vec3& point) const {
    const Vec3 offset = difference(atoms_.positions[atom], point);
    return moved(atoms_.positions[atom], difference(nearest_(offset), offset), 1);
  }

  // The atom that `matches` the point, preferring an exact hit; ambiguity is an Error. With
  // `by_charge`, coincident atoms of different charges are ambiguous too.
  template <class Test>
  std::uint32_t find(const Vec3& point, bool by_charge, const Test& matches) const {
    const std::uint32_t head = heads_[hash_.slot(point)];
    for (const bool exact : {true, false}) {
      std::uint32_t found = kNoAtom;
      for (std::uint32_t at = head; at != kNoAtom; at = links_[at].next) {
        const std::uint32_t i = links_[at].atom;
        const Vec3 atom = image(i, point);
        if (!(exact ? atom == point : matches(atom, point))) continue;
        if (exact && !by_charge) return i;
        if (found != kNoAtom && (atom != image(found, point) ||
                                 (by_charge && atoms_.charges[i] != atoms_.charges[found]))) {
          fail(
              "the point ({:g}, {:g}, {:g}) could be atom {} or atom {} of those used, so it is "
              "unclear whose charge to leave out; give it more digits, or give no points to probe "
              "every atom",
              point[0], point[1], point[2], i + 1, found + 1);
        }
        found = i;
      }
      if (found != kNoAtom) return found;
    }
    return kNoAtom;
  }

  // The charge of the other atoms that lie on this one, but for the `excluded`.
  double charge_on(std::uint32_t atom, std::span<const std::uint32_t> excluded) const {
    const Vec3& place = atoms_.positions[atom];
    double charge = 0;
    for (std::uint32_t at = heads_[hash_.slot(place)], last = kNoAtom; at != kNoAtom;
         at = links_[at].next) {
      const std::uint32_t i = links_[at].atom;
      // Two cells round an atom may share a slot.
      if (i == std::exchange(last, i) || i == atom) continue;
      const Vec3 offset = nearest_(difference(atoms_.positions[i], place));
      if (dot(offset, offset) < kSelfSquared && std::ranges::count(excluded, i) == 0)
        charge += atoms_.charges[i];
    }
    return charge;
  }

 private:
  struct Link {
    std::uint32_t atom, next;
  };

  const Atoms& atoms_;
  NearestImage nearest_;
  CellHash hash_;
  std::vector<std::uint32_t> heads_;
  std::vector<Link> links_;
};

}  // namespace

Probes::Probes(const PotentialProblem& given, bool on_atoms)
    : atoms_(given.atoms), given_(given), targets_(given.targets) {
  if (targets_.grid) return;
  const bool smooth = is_smooth(given.law);
  const std::span<const Vec3> points = targets_.points;
  const bool as_many = points.size() == atoms_.size();
  if (on_atoms || (as_many && std::ranges::equal(atoms_.positions, points, is_rounded_copy))) {
    targets_.points = atoms_.positions;
    atom_count_ = points.size();
    given_.law.skips_self = smooth;
    return;
  }

  // Most points are far from every atom, so a hash of the smaller set prefilters the larger.
  const bool few_points = points.size() < atoms_.size();
  std::vector<std::size_t> close = few_points ? close_to_any(given, atoms_.positions, points)
                                              : close_to_any(given, points, atoms_.positions);
  std::vector<std::size_t> whole(std::min(points.size(), atoms_.size()));
  std::iota(whole.begin(), whole.end(), 0);
  const AtomFinder finder(given, few_points ? close : whole);
  const auto match_by = [&](const auto& matches) {
    std::erase_if(few_points ? whole : close, [&](std::size_t i) {
      const bool in_order = as_many && matches(finder.image(i, points[i]), points[i]);
      const std::uint32_t atom = in_order ? i : finder.find(points[i], smooth, matches);
      if (atom != kNoAtom) matches_.push_back({i, atom});
      return atom != kNoAtom;
    });
    atom_count_ = matches_.size();
  };
  match_by(is_rounded_copy);
  // In a list of atoms, the rest may be a last digit off: two programs need not round alike.
  if (are_atoms()) match_by(is_near_copy);
  // Where the potential is smooth at an atom, a scan that passes through one gets no hole.
  if (atom_count_ == 0 || (smooth && !are_atoms())) return;

  given_.law.skips_self = smooth;
  moved_.assign(points.begin(), points.end());
  for (const auto& [point, atom] : matches_) moved_[point] = atoms_.positions[atom];
  targets_.points = moved_;
}

Probes::Probes(const PotentialProblem& given, std::span<const std::uint32_t> atom_at)
    : atoms_(given.atoms), given_(given), targets_(given.targets) {
  for (std::size_t point = 0; point < atom_at.size(); ++point) {
    if (atom_at[point] != kNone) matches_.push_back({point, atom_at[point]});
  }
  atom_count_ = matches_.size();
  given_.law.skips_self = atom_count_ > 0 && is_smooth(given.law);
}

PotentialProblem Probes::problem() const {
  return {atoms_,      given_.targets.grid ? given_.targets : targets_,
          given_.law,  given_.boundary,
          given_.cell, given_.exclusions};
}

void Probes::refuse_if_atoms() const {
  if (!are_atoms()) return;
  fail(
      "{} of the points lie on atoms of the first frame, which then move, so they could be those "
      "atoms or fixed places; follow the atoms with points.select=, leave them out with select=, "
      "or take one frame with frames=",
      readable_count(atom_count_));
}

void Probes::add_coincident(std::span<float> values) const {
  if (!given_.law.skips_self) return;
  const std::vector<std::uint8_t> is_crowded = crowded_atoms(given_);
  std::vector<std::size_t> candidates;
  for (std::size_t i = 0; i < is_crowded.size(); ++i) {
    if (is_crowded[i] != 0) candidates.push_back(i);
  }
  const AtomFinder finder(given_, candidates);
  const double at_source = given_.law.at_source();
  for_each_on_threads(atom_count_, [&](std::size_t i) {
    const auto [point, atom] = match(i);
    if (is_crowded[atom] == 0) return;
    const double charge =
        finder.charge_on(atom, given_.exclusions != nullptr ? given_.exclusions->of(point)
                                                            : std::span<const std::uint32_t>());
    values[point] = static_cast<float>(values[point] + charge * at_source);
  });
}

}  // namespace darkfield
