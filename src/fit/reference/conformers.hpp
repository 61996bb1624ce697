// The geometries of a fit, each with its reference potential, read one at a time.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "fit/reference/reference_sources.hpp"

namespace darkfield {

struct Conformer {
  std::string name;  // of its file, for messages
  std::vector<Vec3> sites;
  std::vector<std::uint8_t> elements;  // 0 where unknown
  std::optional<double> total_charge;
  std::vector<Vec3> points;
  std::vector<double> values;     // in Hartree/e
  std::vector<Vec3> nuclei = {};  // that came with the potential, if any did
};

// The index of the nucleus that `site` lies on.
std::optional<std::size_t> nucleus_at(const Vec3& site, std::span<const Vec3> nuclei);

// `take` may keep what it is given.
void read_conformers(const ReferenceSources& reference, Observer& observer,
                     const std::function<void(Conformer&)>& take);

}  // namespace darkfield
