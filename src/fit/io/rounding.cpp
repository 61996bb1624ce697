// Rounding charges without changing their sums.
#include <cmath>
#include <map>
#include <numeric>

#include "fit/io/charge_writers.hpp"

namespace darkfield {
namespace {

// Works in units of the last decimal.
class Rounder {
 public:
  Rounder(std::span<const double> charges, double scale) : kept_(charges.size()) {
    for (const double charge : charges) exact_.push_back(charge * scale);
    AtomGroup order(charges.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](std::size_t i) { return exact_[i]; });
    rounded_.resize(charges.size());
    for (const std::size_t i : order) {
      if (equals_.empty() || exact_[i] - exact_[equals_.back()[0]] > kSame) equals_.emplace_back();
      equals_.back().push_back(i);
      rounded_[i] = std::llround(exact_[equals_.back()[0]]);
      kept_[i] = std::abs(error(i)) < kSame;
    }
  }

  // Corrects the group's rounded sum. Charges fixed by an earlier group move only if it `must`.
  void settle(const AtomGroup& group, bool must) {
    double exact = 0;
    std::int64_t lacking = 0;
    for (const std::size_t i : group) {
      exact += exact_[i];
      lacking -= rounded_[i];
    }
    lacking += std::llround(exact);
    if (lacking != 0 && !move_equals(group, lacking)) move_singly(group, lacking, must);
    for (const std::size_t i : group) kept_[i] = true;
  }

  std::int64_t operator[](std::size_t i) const { return rounded_[i]; }

 private:
  static constexpr double kSame = 1e-5;

  double error(std::size_t i) const { return static_cast<double>(rounded_[i]) - exact_[i]; }

  // Adds `lacking` by moving whole sets of equal charges. A knapsack-style dynamic programme finds
  // the moves of least squared error.
  bool move_equals(const AtomGroup& group, std::int64_t lacking) {
    constexpr std::int64_t kFurthest = 4, kDetour = 64;
    struct Choice {
      double cost;
      std::int64_t move;
    };
    std::vector<bool> inside(exact_.size());
    for (const std::size_t i : group) inside[i] = true;
    const auto members = [&](const AtomGroup& set) {
      return std::ranges::count_if(set, [&](std::size_t i) { return inside[i]; });
    };
    std::vector<const AtomGroup*> sets;
    std::vector<std::map<std::int64_t, Choice>> best{{{0, {0, 0}}}};  // by what has been added
    for (const AtomGroup& set : equals_) {
      const std::int64_t count = members(set);
      if (count == 0 || std::ranges::any_of(set, [&](std::size_t i) { return kept_[i]; })) continue;
      std::map<std::int64_t, Choice> next;
      for (const auto& [added, before] : best.back()) {
        for (std::int64_t move = -kFurthest; move <= kFurthest; ++move) {
          if (std::abs(added + count * move) > std::abs(lacking) + kDetour) continue;
          const Choice choice{
              before.cost + double(set.size()) * std::pow(error(set[0]) + double(move), 2), move};
          const auto [at, is_new] = next.try_emplace(added + count * move, choice);
          if (choice.cost < at->second.cost) at->second = choice;
        }
      }
      sets.push_back(&set);
      best.push_back(std::move(next));
    }
    if (!best.back().contains(lacking)) return false;
    for (std::size_t s = sets.size(); s-- > 0;) {
      const std::int64_t move = best[s + 1].at(lacking).move;
      for (const std::size_t i : *sets[s]) rounded_[i] += move;
      lacking -= move * members(*sets[s]);
    }
    return true;
  }

  // The fallback, which breaks ties: seven equal charges cannot sum to 1 in any number of decimals.
  void move_singly(const AtomGroup& group, std::int64_t lacking, bool must) {
    const std::int64_t move = lacking > 0 ? 1 : -1;
    for (; lacking != 0; lacking -= move) {
      const std::size_t chosen = std::ranges::min(group, {}, [&](std::size_t i) {
        return std::pair<bool, double>(kept_[i], error(i) * double(move));
      });
      if (kept_[chosen] && !must) return;
      rounded_[chosen] += move;
    }
  }

  std::vector<double> exact_;
  std::vector<std::int64_t> rounded_;
  std::vector<bool> kept_;
  std::vector<AtomGroup> equals_;
};

}  // namespace

std::vector<double> round_charges(std::span<const double> charges, int decimals,
                                  std::vector<AtomGroup> groups,
                                  const std::vector<AtomGroup>& molecules) {
  const double scale = std::pow(10.0, decimals);
  Rounder rounder(charges, scale);
  std::ranges::stable_sort(groups, {}, &AtomGroup::size);
  for (const AtomGroup& group : groups) rounder.settle(group, false);
  for (const AtomGroup& molecule : molecules) rounder.settle(molecule, true);
  std::vector<double> rounded(charges.size());
  for (std::size_t i = 0; i < charges.size(); ++i)
    rounded[i] = static_cast<double>(rounder[i]) / scale;
  return rounded;
}

}  // namespace darkfield
