// Problems as the solver takes them, and their conversion from FCLib's local and global forms.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "base/input_file.hpp"
#include "contacts/constraints.hpp"

namespace darkfield {

struct PosedProblem {
  ConstraintProblem problem;
  // Gives v from r, for a global problem that was reduced to a matrix and so has no bodies.
  std::function<std::vector<double>(std::span<const double>)> velocities = {};
  // Degrees of freedom that pad the last body to six, and are left out of v.
  std::size_t padding = 0;
};

// Sizes that disagree, an index out of range, a NaN and a singular M are each an Error.
PosedProblem pose(LocalContacts contacts);
// W is formed only if M is not made of 6 x 6 blocks, of which the last may be smaller, or a
// contact touches more than two of them.
PosedProblem pose(GlobalContacts contacts);

// Forms the Delassus matrix W = Hᵀ M⁻¹ H for any mass matrix, such as a finite-element mesh's. M
// need not be symmetric. It is an Error if M is singular, or if W will not fit in memory.
PosedProblem eliminate_velocities(const GlobalContacts& contacts);

// What [constraints] passes to [pgs]: a batch of problems.
struct ConstraintsValue {
  static constexpr std::string_view kName = "constraints";

  struct Item {
    std::string name;  // the file as it was named, or the scene
    Path fclib;        // the file, if it is one of FCLib's
    std::size_t rows = 0, bodies = 0, blocks = 0;
    bool has_velocities = true;
    PosedProblem posed = {};  // a scene's is empty until its stage is prepared
  };

  std::vector<Item> items;

  std::size_t total(std::size_t Item::*count) const {
    std::size_t sum = 0;
    for (const Item& item : items) sum += item.*count;
    return sum;
  }
};

}  // namespace darkfield
