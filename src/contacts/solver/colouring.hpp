// Graph colouring for multicolour Gauss-Seidel. Every backend sweeps colour by colour, and within a
// bundle row by row. Bundles of one colour share no data, so they may run in parallel.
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

// A body, or a fraction of a hub's mass. For i below the number of bodies, part i is all of body i.
struct BodyPart {
  std::int32_t body = 0;
  double root_share = 1;  // the square root of its fraction of the mass
};

// A body with so many bundles that it would need too many colours. It is split by mass into parts,
// which move independently during a sweep and are merged after it.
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
