// A potential at scattered points, as a table.
#pragma once

#include <span>
#include <string>

#include "base/atoms.hpp"

namespace darkfield {

struct PointValues {
  std::span<const Vec3> points;
  std::span<const float> values;
  std::string units;
  const Atoms* atoms = nullptr;  // if the points are these atoms
  std::string statistic = {};    // such as "mean of 10 frames", or "" for a single frame's values
  bool deviation = false;
  std::span<const float> fields = {};  // x, y and z for each point, in `units` per Å; or empty
};

// Aligned columns of numbers under a # comment, as numpy.loadtxt reads them.
std::string point_values_text(const PointValues& table);
// With a header row. Atoms also get their charge and names.
std::string point_values_csv(const PointValues& table);

}  // namespace darkfield
