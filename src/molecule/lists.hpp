// Many short lists of atoms in one array.
#pragma once

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <numeric>
#include <span>
#include <vector>

#include "base/covalent.hpp"

namespace darkfield {

using Indices = std::vector<std::uint32_t>;

inline Indices indices_below(std::size_t count) {
  Indices all(count);
  std::iota(all.begin(), all.end(), 0);
  return all;
}

template <class Test>
Indices indices_where(std::size_t count, const Test& test) {
  Indices found;
  for (std::uint32_t i = 0; i < count; ++i) {
    if (test(i)) found.push_back(i);
  }
  return found;
}

inline Indices indices_of(const std::vector<bool>& mask) {
  return indices_where(mask.size(), [&](std::uint32_t i) { return mask[i]; });
}

inline std::vector<bool> mask_of(std::span<const std::uint32_t> indices, std::size_t count) {
  std::vector<bool> mask(count);
  for (const std::uint32_t i : indices) mask[i] = true;
  return mask;
}

template <class Test>
Indices those_of(std::span<const std::uint32_t> indices, const Test& test) {
  Indices found;
  std::ranges::copy_if(indices, std::back_inserter(found), test);
  return found;
}

// Of two increasing lists.
inline Indices union_of(const Indices& a, const Indices& b) {
  Indices both;
  std::ranges::set_union(a, b, std::back_inserter(both));
  return both;
}

class Lists {
 public:
  // `fill` is called twice with a function add(list, member), and must add the same both times.
  template <class Fill>
  Lists(std::size_t count, const Fill& fill) : starts_(count + 2) {
    fill([&](std::size_t list, std::uint32_t /*member*/) { ++starts_[list + 2]; });
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    members_.resize(starts_.back());
    fill([&](std::size_t list, std::uint32_t member) { members_[starts_[list + 1]++] = member; });
  }

  // List g has each i for which groups[i] is g.
  static Lists of_groups(std::span<const std::uint32_t> groups, std::size_t count) {
    return {count, [&](const auto& add) {
              for (std::uint32_t i = 0; i < groups.size(); ++i) add(groups[i], i);
            }};
  }
  // List i has the atoms that are bonded to atom i.
  static Lists of_bonds(std::span<const Bond> bonds, std::size_t atoms) {
    return {atoms, [&](const auto& add) {
              for (const Bond& bond : bonds) {
                add(bond[0], bond[1]);
                add(bond[1], bond[0]);
              }
            }};
  }

  std::size_t size() const { return starts_.size() - 2; }
  std::span<const std::uint32_t> operator[](std::size_t list) const {
    return {members_.data() + starts_[list], members_.data() + starts_[list + 1]};
  }

 private:
  Indices starts_;
  Indices members_;
};

}  // namespace darkfield
