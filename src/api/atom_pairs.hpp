// The bonds and excluded pairs that a caller gives a df_potential, and the exclusions that follow.
#pragma once

#include <optional>

#include "molecule/exclusions.hpp"

namespace darkfield::api {

class AtomPairs {
 public:
  explicit AtomPairs(Exclude exclude) : exclude_(exclude) {}

  // Two indices for each pair. Giving the same pairs again costs only their comparison.
  void set(bool are_bonds, std::span<const std::int64_t> indices);
  bool are_used() const { return exclude_ != Exclude::none || !indices_.empty(); }
  // Null if there are none. Throws a UsageError unless the pairs suit the key and the atoms.
  const Exclusions* exclusions(std::size_t atoms);

 private:
  Exclude exclude_;
  bool are_bonds_ = false;
  std::vector<std::int64_t> indices_;
  std::optional<Exclusions> exclusions_;
};

}  // namespace darkfield::api
