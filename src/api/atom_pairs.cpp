#include "api/atom_pairs.hpp"

#include <atomic>
#include <numeric>

#include "base/disjoint_sets.hpp"
#include "base/error.hpp"
#include "base/threads.hpp"

namespace darkfield::api {
namespace {

// A pair that is listed twice, or both ways, counts once.
Exclusions listed_exclusions(std::size_t atoms, std::vector<Bond> pairs) {
  for (std::size_t i = 0, count = pairs.size(); i < count; ++i)
    pairs.push_back({pairs[i][1], pairs[i][0]});
  std::ranges::sort(pairs);
  pairs.erase(std::unique(pairs.begin(), pairs.end()), pairs.end());
  Exclusions listed{std::vector<std::uint32_t>(atoms), std::vector<std::size_t>(atoms + 1), {}};
  std::iota(listed.set_of.begin(), listed.set_of.end(), 0);
  for (const auto& [target, atom] : pairs) {
    ++listed.starts[target + 1];
    listed.members.push_back(atom);
  }
  std::partial_sum(listed.starts.begin(), listed.starts.end(), listed.starts.begin());
  return listed;
}

Exclusions molecule_exclusions(std::size_t atoms, std::span<const Bond> bonds) {
  DisjointSets molecules(atoms);
  for (const auto& [a, b] : bonds) molecules.join(a, b);
  std::vector<std::uint32_t> groups(atoms);
  for (std::size_t i = 0; i < atoms; ++i) groups[i] = molecules.first(i);
  return group_exclusions(groups);
}

}  // namespace

void AtomPairs::set(bool are_bonds, std::span<const std::int64_t> indices) {
  std::atomic<bool> is_same = are_bonds == are_bonds_ && indices.size() == indices_.size();
  parallel_for_evenly(is_same ? ceil_div(indices.size(), kWorthThreads) : 0,
                      [&](std::size_t block) {
                        const std::size_t first = block * kWorthThreads,
                                          count = std::min(kWorthThreads, indices.size() - first);
                        if (!std::equal(&indices[first], &indices[first] + count, &indices_[first]))
                          is_same = false;
                      });
  if (is_same) return;
  are_bonds_ = are_bonds;
  indices_.assign(indices.begin(), indices.end());
  exclusions_.reset();
}

const Exclusions* AtomPairs::exclusions(std::size_t atoms) {
  if (exclude_ == Exclude::residue)
    fail<UsageError>("arrays have no residues; list the pairs to exclude");
  if (are_bonds_ != (exclude_ != Exclude::none) && are_used())
    fail<UsageError>("exclude=bonded and exclude=molecule need bonds, and bonds need one of those");
  if (indices_.empty()) return nullptr;
  if (exclusions_ && exclusions_->set_of.size() == atoms) return &*exclusions_;

  std::vector<Bond> pairs(indices_.size() / 2);
  for (std::size_t i = 0; i < indices_.size(); ++i) {
    if (static_cast<std::uint64_t>(indices_[i]) >= atoms)
      fail<UsageError>("pair {} has the atom {}, and atoms run from 0 to {}", i / 2, indices_[i],
                       atoms - 1);
    pairs[i / 2][i % 2] = indices_[i];
  }
  return &exclusions_.emplace(exclude_ == Exclude::bonded     ? bonded_exclusions(atoms, pairs)
                              : exclude_ == Exclude::molecule ? molecule_exclusions(atoms, pairs)
                                                              : listed_exclusions(atoms, pairs));
}

}  // namespace darkfield::api
