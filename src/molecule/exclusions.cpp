#include "molecule/exclusions.hpp"

#include <algorithm>
#include <atomic>
#include <map>

#include "molecule/lists.hpp"

namespace darkfield {
namespace {

// Targets whose atoms are in the same one or two groups share a set. `widen` may add other groups
// to those.
template <class Widen>
Exclusions exclusions_of_groups(std::span<const std::uint32_t> groups,
                                std::span<const Bond> targets, const Widen& widen) {
  constexpr std::uint32_t kNoSet = UINT32_MAX;
  const Lists members = Lists::of_groups(groups, groups.size());
  Indices set_of_one(groups.size(), kNoSet), taken;
  std::map<Bond, std::uint32_t> set_of_two;
  Exclusions found;
  for (std::size_t t = 0; t < (targets.empty() ? groups.size() : targets.size()); ++t) {
    const std::uint32_t a = groups[targets.empty() ? t : targets[t][0]];
    const std::uint32_t b = targets.empty() ? a : groups[targets[t][1]];
    std::uint32_t& set =
        a == b ? set_of_one[a] : set_of_two.try_emplace({a, b}, kNoSet).first->second;
    if (set == kNoSet) {
      set = found.starts.size() - 1;
      taken = {a};
      if (b != a) taken.push_back(b);
      widen(taken);
      for (const std::uint32_t group : taken)
        found.members.insert(found.members.end(), members[group].begin(), members[group].end());
      std::sort(found.members.begin() + static_cast<std::ptrdiff_t>(found.starts.back()),
                found.members.end());
      found.starts.push_back(found.members.size());
    }
    found.set_of.push_back(set);
  }
  return found;
}

}  // namespace

std::uint64_t Exclusions::next_serial() {
  static std::atomic<std::uint64_t> count = 0;
  return ++count;
}

Exclusions bonded_exclusions(std::size_t atoms, std::span<const Bond> bonds,
                             std::span<const Bond> targets, std::span<const std::uint32_t> hosts) {
  constexpr int kBondsApart = 3;
  const Indices themselves = indices_below(hosts.empty() ? atoms : 0);
  if (hosts.empty()) hosts = themselves;
  const Lists neighbours = Lists::of_bonds(bonds, atoms);
  std::vector<bool> is_taken(atoms);
  return exclusions_of_groups(hosts, targets, [&](Indices& taken) {
    for (const std::uint32_t atom : taken) is_taken[atom] = true;
    std::size_t next = 0;
    for (int step = 0; step < kBondsApart; ++step) {
      for (const std::size_t end = taken.size(); next < end; ++next) {
        for (const std::uint32_t neighbour : neighbours[taken[next]]) {
          if (is_taken[hosts[neighbour]]) continue;
          is_taken[hosts[neighbour]] = true;
          taken.push_back(hosts[neighbour]);
        }
      }
    }
    for (const std::uint32_t atom : taken) is_taken[atom] = false;
  });
}

Exclusions group_exclusions(std::span<const std::uint32_t> groups, std::span<const Bond> targets) {
  return exclusions_of_groups(groups, targets, [](Indices& /*taken*/) {});
}

}  // namespace darkfield
