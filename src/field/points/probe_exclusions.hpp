// exclude=: the atoms that each scattered target does not feel.
#pragma once

#include <optional>
#include <string>

#include "config/options.hpp"
#include "field/points/probes.hpp"
#include "field/values.hpp"

namespace darkfield {

class ProbeExclusions {
 public:
  ProbeExclusions(const Options& options, const Field& field);

  // Null if every target feels all atoms but the one that it lies on.
  const Exclusions* sets() const { return sets_ ? &*sets_ : nullptr; }
  // Gives a point from a file the set of the atom that it lies on.
  void assign(const Probes& probes);
  void describe(Report& report) const;

 private:
  const TargetsValue& where_;
  std::optional<Exclude> what_;  // empty for a bond's default
  std::optional<Exclusions> sets_;
  std::vector<std::uint32_t> set_of_atom_;  // for points from a file
};

}  // namespace darkfield
