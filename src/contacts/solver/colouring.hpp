// The order of a Gauss-Seidel sweep, which every backend keeps: colour by colour, and within a
// bundle row by row. Bundles of one colour have nothing in common, so they may run at once.
#pragma once

#include <vector>

#include "contacts/constraints.hpp"

namespace darkfield {

// Some rows that join the same two bodies, or one contact of a matrix.
struct Bundle {
  std::uint32_t first = 0, count = 0;  // in Colouring::rows
  std::array<std::int32_t, 2> part{kWorld, kWorld};
  std::uint32_t colour = 0;
  std::uint32_t island = 0;  // bundles of different islands never affect each other
};

// A body, or a share of a hub's mass. Part i of the first few is the whole of body i.
struct BodyPart {
  std::int32_t body = 0;
  double root_share = 1;
};

// A body with too many bundles to colour. Its parts move apart in a sweep, and are merged after it.
struct Hub {
  std::uint32_t first_part = 0, parts = 0;
  std::uint32_t island = 0;
};

struct Colouring {
  std::vector<std::uint32_t> rows;
  std::vector<Bundle> bundles;
  std::vector<BodyPart> parts;
  std::vector<Hub> hubs;
  std::size_t colours = 0;
  std::size_t islands = 0;
};

inline constexpr std::size_t kBundleRows = 12;   // the four contacts of a face
inline constexpr std::size_t kHubBundles = 128;  // a body with more is split
inline constexpr std::size_t kPartBundles = 64;

Colouring colour_rows(const ConstraintProblem& problem);

}  // namespace darkfield
