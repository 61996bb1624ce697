#include "field/coulomb/probes.hpp"

#include <bit>
#include <cfloat>
#include <numeric>

namespace darkfield {
namespace {

constexpr std::uint32_t kNoAtom = UINT32_MAX;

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

// A spatial hash with cells of 0.25 Å.
class CellHash {
 public:
  explicit CellHash(std::size_t least_slots) : bits_(std::bit_width(least_slots | 4095)) {}

  std::size_t slots() const { return std::size_t{1} << bits_; }
  std::size_t slot(const Vec3& at) const { return slot(cell(at[0]), cell(at[1]), cell(at[2])); }

  // Calls `body` with the slot of each cell within kProbeReach of `at`.
  template <class Body>
  void for_slots_round(const Vec3& at, const Body& body) const {
    for (auto x = cell(at[0] - kProbeReach); x <= cell(at[0] + kProbeReach); ++x) {
      for (auto y = cell(at[1] - kProbeReach); y <= cell(at[1] + kProbeReach); ++y) {
        for (auto z = cell(at[2] - kProbeReach); z <= cell(at[2] + kProbeReach); ++z)
          body(slot(x, y, z));
      }
    }
  }

 private:
  // Round numbers lie in the middle of a cell, and every coordinate gives a positive index.
  static std::uint64_t cell(double x) { return static_cast<std::int64_t>(4 * x + (0x1p30 + 0.5)); }

  std::size_t slot(std::uint64_t x, std::uint64_t y, std::uint64_t z) const {
    return (x * 0x9E3779B97F4A7C15 + y * 0xBF58476D1CE4E5B9 + z * 0x94D049BB133111EB) >>
           (64 - bits_);
  }

  int bits_;
};

// The indices of `all` that lie within kProbeReach of one of `others`, and of a few that do not.
std::vector<std::size_t> close_to_any(std::span<const Vec3> all, std::span<const Vec3> others) {
  const CellHash hash(64 * others.size());
  std::vector<bool> taken(hash.slots());
  for (const Vec3& other : others)
    hash.for_slots_round(other, [&](std::size_t slot) { taken[slot] = true; });
  std::vector<std::size_t> close;
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (taken[hash.slot(all[i])]) close.push_back(i);
  }
  return close;
}

// Finds the atom at a point, among the `candidates`.
class AtomFinder {
 public:
  AtomFinder(const Atoms& atoms, std::span<const std::size_t> candidates)
      : atoms_(atoms), hash_(candidates.size()), heads_(hash_.slots(), kNoAtom) {
    for (const std::size_t i : candidates) {
      hash_.for_slots_round(atoms.positions[i], [&](std::size_t slot) {
        links_.push_back({static_cast<std::uint32_t>(i), heads_[slot]});
        heads_[slot] = links_.size() - 1;
      });
    }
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
        const Vec3& atom = atoms_.positions[i];
        if (!(exact ? atom == point : matches(atom, point))) continue;
        if (exact && !by_charge) return i;
        if (found != kNoAtom && (atom != atoms_.positions[found] ||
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

 private:
  struct Link {
    std::uint32_t atom, next;
  };

  const Atoms& atoms_;
  CellHash hash_;
  std::vector<std::uint32_t> heads_;
  std::vector<Link> links_;
};

}  // namespace

Probes::Probes(const PotentialProblem& given, bool on_atoms)
    : atoms_(given.atoms), given_(given.targets), targets_(given.targets), law_(given.law) {
  if (targets_.grid) return;
  const bool softened = law_.softening > 0;
  const std::span<const Vec3> points = targets_.points;
  const bool as_many = points.size() == atoms_.size();
  if (on_atoms || (as_many && std::ranges::equal(atoms_.positions, points, is_rounded_copy))) {
    targets_.points = atoms_.positions;
    atom_count_ = points.size();
    law_.skips_self = softened;
    return;
  }

  // Most points are far from every atom, so a hash of the smaller set prefilters the larger.
  const bool few_points = points.size() < atoms_.size();
  std::vector<std::size_t> close =
      few_points ? close_to_any(atoms_.positions, points) : close_to_any(points, atoms_.positions);
  std::vector<std::size_t> whole(std::min(points.size(), atoms_.size()));
  std::iota(whole.begin(), whole.end(), 0);
  const AtomFinder finder(atoms_, few_points ? close : whole);
  const auto match = [&](const auto& matches) {
    std::erase_if(few_points ? whole : close, [&](std::size_t i) {
      const bool in_order = as_many && matches(atoms_.positions[i], points[i]);
      const std::uint32_t atom = in_order ? i : finder.find(points[i], softened, matches);
      if (atom != kNoAtom) matches_.push_back({i, atom});
      return atom != kNoAtom;
    });
    atom_count_ = matches_.size();
  };
  match(is_rounded_copy);
  // In a list of atoms, the rest may be a last digit off: two programs need not round alike.
  if (are_atoms()) match(is_near_copy);
  // A softened potential is smooth at an atom, so a scan that passes through one gets no hole.
  if (atom_count_ == 0 || (softened && !are_atoms())) return;

  law_.skips_self = softened;
  moved_.assign(points.begin(), points.end());
  for (const auto& [point, atom] : matches_) moved_[point] = atoms_.positions[atom];
  targets_.points = moved_;
}

void Probes::add_coincident(std::span<float> values) const {
  if (!law_.skips_self) return;
  const auto place = [&](std::uint32_t i) -> const Vec3& { return atoms_.positions[i]; };
  std::vector<std::uint32_t> order(atoms_.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, place);
  std::vector<double> others(atoms_.size());
  for (std::size_t first = 0, end = 0; first < order.size(); first = end) {
    double charge = 0;
    for (; end < order.size() && place(order[end]) == place(order[first]); ++end) {
      charge += atoms_.charges[order[end]];
    }
    for (const std::uint32_t i : std::span(order).subspan(first, end - first)) {
      others[i] = charge - atoms_.charges[i];
    }
  }
  const double at_source = law_.at_source();
  for (std::size_t i = 0; i < atom_count_; ++i) {
    const auto [point, atom] =
        matches_.empty() ? Match{i, static_cast<std::uint32_t>(i)} : matches_[i];
    values[point] = static_cast<float>(values[point] + others[atom] * at_source);
  }
}

}  // namespace darkfield
