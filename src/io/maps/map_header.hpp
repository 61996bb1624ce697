// What the headers of all map formats have in common: a grid to check, and a comment with units.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/input_file.hpp"
#include "io/maps/map.hpp"

namespace darkfield {

// In these checks, `where` starts the message of the Error: a file's name, perhaps with a line.

// A count of points along one axis.
std::size_t checked_side(std::string_view where, std::int64_t count);

// The length of `step`, the vector between neighbours along `axis`, which it must point along.
double checked_spacing(std::string_view where, const Vec3& step, int axis);

// Refuses a grid past the limits, or one whose values, at `least_bytes` each, cannot be in `path`.
void check_claimed_grid(std::string_view where, const Grid& grid, const Path& path,
                        double least_bytes);

// Makes room for the values of `map.grid`, if they fit in memory.
void allocate_values(StoredMap& map, const Path& path);

// "Darkfield: TITLE in UNITS", with "at T K" before kT/e, in at most 80 printable ASCII characters.
std::string map_comment(const MapView& map);

// Takes the units that a comment states, with their temperature, unless `map` has units already.
void read_map_comment(std::string_view comment, StoredMap& map);

// `value` rounded to so many significant decimal digits.
double round_to_digits(double value, int digits);

}  // namespace darkfield
