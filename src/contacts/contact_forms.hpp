// From FCLib's statements of a contact problem to ours.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "contacts/constraints.hpp"

namespace darkfield {

struct PosedProblem {
  ConstraintProblem problem;
  // Gives v from r, for a global problem that was reduced to a matrix and so has no bodies.
  std::function<std::vector<double>(std::span<const double>)> velocities = {};
  // Freedoms added to fill the last body, which are no part of v.
  std::size_t padding = 0;
};

// Sizes that disagree, an index out of range, a NaN and a singular M are each an Error.
PosedProblem pose(LocalContacts contacts);
// W is formed only if M is not made of 6 x 6 blocks, of which the last may be smaller, or a
// contact touches more than two of them.
PosedProblem pose(GlobalContacts contacts);

}  // namespace darkfield
