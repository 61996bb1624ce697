// The reader and writer of each map format, and the header checks and comments that they share.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "io/maps/map_files.hpp"

namespace darkfield {

// How far a reader goes. After `header`, a StoredMap has no values.
enum class MapPart { header, whole };

// OpenDX: one scalar field on a regular grid, as text. Written in the form that APBS uses.
StoredMap read_dx(const Path& path, MapPart part);
void write_dx(OutputFile& file, const MapView& map);

// Gaussian cube: a grid in Bohr, a list of atoms, and one value a point with z fastest. Values are
// written in `map.units`, which the first comment names.
StoredMap read_cube(const Path& path, MapPart part);
void write_cube(OutputFile& file, const MapView& map);

// MRC2014 and CCP4. Reads any order of axes, either byte order, and modes 0, 1, 2, 6 and 12.
// Writes float32 with x fastest; the extension of `name` decides how the origin is stored.
StoredMap read_mrc(const Path& path, MapPart part);
void write_mrc(OutputFile& file, const Path& name, const MapView& map);

// In these checks, `where` starts the message of the Error: a file's name, perhaps with a line.

// Validates a count of points along one axis.
std::size_t checked_side(std::string_view where, std::int64_t count);

// The grid of these steps, which must have lengths within the limits and span a volume.
Grid checked_grid(std::string_view where, const Vec3& origin, const Matrix3& steps,
                  const Size3& size);

// Refuses a grid past the limits, or one whose values, at `least_bytes` each, cannot be in `path`.
void check_claimed_grid(std::string_view where, const Grid& grid, const Path& path,
                        double least_bytes);

// Allocates the values of `map.grid`, if they fit in memory.
void allocate_values(StoredMap& map, const Path& path);

// "Darkfield: TITLE in UNITS", with "at T K" before kT/e, in at most 80 printable ASCII characters.
std::string map_comment(const MapView& map);

// "period_a X Y Z" for each edge along which the map repeats, then "period_corner X Y Z" unless
// that is zero.
std::vector<std::string> period_comments(const MapPeriod& period);

// Takes the periods that a comment states, and its units and temperature unless `map` has units.
void read_map_comment(std::string_view comment, StoredMap& map);

// `value` rounded to so many significant decimal digits.
double round_to_digits(double value, int digits);

}  // namespace darkfield
