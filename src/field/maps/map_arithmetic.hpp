// Maps that were read: put on other grids, and subtracted.
#pragma once

#include <optional>
#include <string>

#include "io/maps/map_files.hpp"

namespace darkfield {

// The map interpolated onto an axis-aligned grid over its cell, or nothing unless it covers one.
std::optional<StoredMap> axis_aligned_map(const StoredMap& map);

// Takes `second` from `first`, whose units it must have, on the grid of `first` or a part of it.
// Returns in words how their points were paired, or nothing if the maps do not overlap.
std::optional<std::string> subtract_map(StoredMap& first, const StoredMap& second);

}  // namespace darkfield
