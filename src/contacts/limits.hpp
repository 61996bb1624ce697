// Sizes past which a contact problem is refused at once. docs/limits.md lists them for users.
#pragma once

#include <cstddef>

namespace darkfield::limits {

inline constexpr std::size_t kConstraintRows = 500'000'000;  // or bodies, in one problem
inline constexpr double kConstraintValue = 1e60;             // of any number but a bound
inline constexpr std::size_t kSweeps = 1'000'000'000;

}  // namespace darkfield::limits
