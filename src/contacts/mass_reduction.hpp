// Forms W = Hᵀ M⁻¹ H for any mass matrix, such as that of a finite-element mesh.
#pragma once

#include <functional>
#include <span>

#include "contacts/constraints.hpp"

namespace darkfield {

struct Reduction {
  LocalContacts local;
  std::function<std::vector<double>(std::span<const double>)> velocities;  // v from r
};

// M need not be symmetric. It is an Error if it is singular, or if W will not fit in memory.
Reduction eliminate_velocities(const GlobalContacts& contacts);

}  // namespace darkfield
