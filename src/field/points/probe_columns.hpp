// The columns that a time series and a table of residues have for the probes.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "field/values.hpp"

namespace darkfield {

// For a bond, the field along it. For any other probe, the potential, and the field's x, y and z if
// that is computed.
class ProbeColumns {
 public:
  ProbeColumns(const Field& field, bool has_electric);

  std::size_t size() const { return per_probe_ * field_.where.targets.count(); }
  std::vector<std::string> names() const;
  // Adds to the probe's cells of `row`. `electric` is in the field's own unit.
  void add(std::size_t probe, double potential, const Vec3& electric, std::span<double> row) const;

 private:
  const Field& field_;
  std::size_t per_probe_;
};

}  // namespace darkfield
