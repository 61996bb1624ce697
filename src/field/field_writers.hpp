// Writing a potential: as a map, a picture, an array or a table.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "job/layer.hpp"

namespace darkfield {

inline constexpr std::string_view kFieldFormats =
    ".dx, .mrc, .map, .ccp4, .cube, .npy or .png on a grid, and .csv, .txt or .npy at points";

// The writer reads `values` and the field's ions when it is called. Returns nothing for a format
// that does not suit the targets.
Writer field_writer(const Field& field, const HostArray<float>& values, const Output& output,
                    Observer& observer);

// x, y, z, the potential and any field, a line for each point, in aligned columns.
std::string point_table(const Field& field, std::span<const float> values);

}  // namespace darkfield
