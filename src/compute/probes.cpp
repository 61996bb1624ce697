#include "compute/probes.hpp"

#include <bit>
#include <cfloat>
#include <numeric>

#include "base/threads.hpp"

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

// An atom at round numbers was put there by hand, and a point just beside it is meant to be.
bool is_rounded_copy(const Vec3& atom, const Vec3& point) {
  if (within_rounding(atom, point, kThreeDecimals)) return true;
  return within_rounding(atom, point, kTwoDecimals) &&
         (is_on_lattice(point, 0.01) || (is_on_lattice(atom, 0.01) && !is_on_lattice(atom, 0.1)));
}

bool is_near_copy(const Vec3& atom, const Vec3& point) {
  return within_rounding(atom, point, kRoundedTwice);
}

// The atoms that come within kProbeReach of each small cell, in a hash table.
class AtomFinder {
 public:
  AtomFinder(const Atoms& atoms, Box region) : atoms_(atoms) {
    for (int a = 0; a < 3; ++a) {
      region.low[a] -= kProbeReach;
      region.high[a] += kProbeReach;
    }
    std::vector<std::uint32_t> inside;
    for (std::uint32_t i = 0; i < atoms.size(); ++i) {
      if (region.contains(atoms.positions[i])) inside.push_back(i);
    }
    heads_.assign(std::bit_ceil(2 * inside.size() + 4096), kNoAtom);
    links_.reserve(inside.size() * 5 / 4);
    for (const std::uint32_t i : inside) {
      const Fixed3 low = cell(atoms.positions[i], -kProbeReach);
      const Fixed3 high = cell(atoms.positions[i], kProbeReach);
      for (Fixed x = low[0]; x <= high[0]; ++x) {
        for (Fixed y = low[1]; y <= high[1]; ++y) {
          for (Fixed z = low[2]; z <= high[2]; ++z) {
            std::uint32_t& head = heads_[slot({x, y, z})];
            links_.push_back({i, head});
            head = links_.size() - 1;
          }
        }
      }
    }
  }

  // The atom that `matches` the point. Of several, it is the one that the point lies right on. With
  // `by_charge`, it also matters which it is of atoms in one place.
  template <class Test>
  std::uint32_t find(const Vec3& point, bool by_charge, const Test& matches) const {
    const std::uint32_t head = heads_[slot(cell(point, 0))];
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

  // Cells are a quarter of an Å wide, and round numbers lie in the middle of one.
  static Fixed3 cell(const Vec3& position, double shift) {
    Fixed3 index;
    for (int a = 0; a < 3; ++a)
      index[a] = to_fixed(position[a] + shift + 0.125) >> (kFixedBits - 2);
    return index;
  }

  std::size_t slot(const Fixed3& index) const {
    std::uint64_t hash = 0;
    for (const Fixed part : index)
      hash = (std::rotl(hash, 21) + static_cast<std::uint64_t>(part)) * 0x9E3779B97F4A7C15;
    return (hash >> 32) & (heads_.size() - 1);
  }

  const Atoms& atoms_;
  std::vector<std::uint32_t> heads_;
  std::vector<Link> links_;
};

}  // namespace

Probes::Probes(const PotentialProblem& given, bool on_atoms)
    : atoms_(given.atoms), targets_(given.targets), law_(given.law) {
  if (targets_.grid) return;
  const bool softened = law_.softening > 0;
  const std::span<const Vec3> points = targets_.points;
  const bool as_many = points.size() == atoms_.size();
  if (on_atoms || (as_many && std::ranges::equal(points, atoms_.positions, is_rounded_copy))) {
    targets_.points = atoms_.positions;
    atom_count_ = points.size();
    law_.skips_self = softened;
    return;
  }

  const AtomFinder finder(atoms_, bounding_box(points));
  owners_.assign(points.size(), kNoAtom);
  const auto match = [&](const auto& matches) {
    parallel_for(ceil_div(points.size(), kWorthThreads), [&](std::size_t run) {
      const std::size_t first = run * kWorthThreads;
      for (std::size_t i = first; i < std::min(points.size(), first + kWorthThreads); ++i) {
        if (owners_[i] != kNoAtom) continue;
        const bool in_order = as_many && matches(atoms_.positions[i], points[i]);
        owners_[i] = in_order ? i : finder.find(points[i], softened, matches);
      }
    });
    atom_count_ = points.size() - std::ranges::count(owners_, kNoAtom);
  };
  match(is_rounded_copy);
  // In a list of atoms, the rest may be a last digit off: two programs need not round alike.
  if (are_atoms()) match(is_near_copy);
  // A softened potential is smooth at an atom, so a scan that passes through one gets no hole.
  if (atom_count_ == 0 || (softened && !are_atoms())) return;

  law_.skips_self = softened;
  moved_.assign(points.begin(), points.end());
  for (std::size_t i = 0; i < moved_.size(); ++i) {
    if (owners_[i] != kNoAtom) moved_[i] = atoms_.positions[owners_[i]];
  }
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
  for (std::size_t i = 0; i < values.size(); ++i) {
    const std::size_t atom = owners_.empty() ? i : owners_[i];
    if (atom != kNoAtom) values[i] = static_cast<float>(values[i] + others[atom] * at_source);
  }
}

}  // namespace darkfield
