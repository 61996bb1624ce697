#include "io/maps/map_formats.hpp"

#include <cmath>

#include "base/limits.hpp"
#include "base/readable.hpp"
#include "base/text.hpp"
#include "base/units.hpp"

namespace darkfield {
namespace {

constexpr std::string_view kSignature = "Darkfield: ";

std::string stated_units(std::string_view comment) {
  comment = trim(comment);
  if (comment.find(kSignature) != std::string_view::npos) {
    for (const PotentialUnit& unit : kPotentialUnits) {
      if (comment.ends_with(fmt::format(" in {}", unit.name))) return std::string(unit.name);
    }
    return "";
  }
  // In other programs' comments, "V" and "au" may as well be an element or a unit of length.
  for (const PotentialUnit& unit : kPotentialUnits) {
    const std::size_t at = comment.find(unit.name);
    if (at == std::string_view::npos || !unit.name.ends_with("/e")) continue;
    const std::string_view rest = comment.substr(at + unit.name.size());
    if (rest.empty() || (!is_letter(rest[0]) && rest[0] != '/')) return std::string(unit.name);
  }
  return "";
}

}  // namespace

std::size_t checked_side(std::string_view where, std::int64_t count) {
  if (count < 1 || static_cast<std::size_t>(count) > limits::kGridSide) {
    fail("{}: the grid has {} points along an axis; it needs from 1 to {}", where, count,
         readable_count(limits::kGridSide));
  }
  return count;
}

double checked_spacing(std::string_view where, const Vec3& step, int axis) {
  constexpr double kRoundingNoise = 1e-6;
  const double across = std::hypot(step[(axis + 1) % 3], step[(axis + 2) % 3]);
  if (across > kRoundingNoise * std::abs(step[axis])) {
    fail("{}: the grid is skewed or rotated: the step ({:g}, {:g}, {:g}) is not along {}", where,
         step[0], step[1], step[2], "xyz"[axis]);
  }
  if (!(step[axis] > 0) || step[axis] > limits::kCoordinate) {
    fail("{}: the spacing along {} is {:g}; it must be above 0 and at most {:g} Å", where,
         "xyz"[axis], step[axis], limits::kCoordinate);
  }
  return step[axis];
}

void check_claimed_grid(std::string_view where, const Grid& grid, const Path& path,
                        double least_bytes) {
  double points = 1;
  for (const std::size_t side : grid.size) points *= static_cast<double>(side);
  // A pipe has no size, and cannot be opened twice.
  std::error_code ignored;
  if (std::filesystem::is_regular_file(path, ignored) &&
      points * least_bytes > static_cast<double>(InputFile(path).size_bound())) {
    fail("{}: the header claims {} points, more than the file can hold; is it cut off?", where,
         readable_size(grid.size));
  }
  if (points > static_cast<double>(limits::kGridPoints)) {
    fail("{}: the grid has more than {}", where, counted(limits::kGridPoints, "point"));
  }
  for (const Vec3& corner : {grid.origin, grid.box().high}) {
    for (const double value : corner) {
      if (std::abs(value) <= limits::kCoordinate) continue;
      fail("{}: the grid reaches {:g} Å, which is not within {:g} Å of zero", where, value,
           limits::kCoordinate);
    }
  }
}

void allocate_values(StoredMap& map, const Path& path) {
  require_memory(
      static_cast<double>(map.grid.count()) * sizeof(float),
      fmt::format("{}: a map of {} points", path.string(), readable_size(map.grid.size)));
  map.values.reset(map.grid.count());
}

std::string map_comment(const MapView& map) {
  constexpr std::size_t kLongest = 80;
  std::string ending = map.units.empty() ? "" : " in " + map.units;
  if (map.units == kPotentialUnits[0].name && map.temperature > 0)
    ending = fmt::format(" at {:.8g} K{}", map.temperature, ending);
  std::string comment = std::string(kSignature) + map.title;
  comment = (comment.substr(0, kLongest - ending.size()) + ending).substr(0, kLongest);
  for (char& c : comment) {
    if (c < ' ' || c > '~') c = '?';
  }
  return comment;
}

void read_map_comment(std::string_view comment, StoredMap& map) {
  if (!map.units.empty()) return;
  map.units = stated_units(comment);
  const std::size_t at = comment.rfind(" at ");
  if (map.units != kPotentialUnits[0].name || at == std::string_view::npos) return;
  const std::string_view rest = comment.substr(at + 4);
  const auto kelvin = parse_real(trim(rest.substr(0, rest.find('K'))));
  if (kelvin >= 0.01 && rest.find('K') != std::string_view::npos) map.temperature = *kelvin;
}

double round_to_digits(double value, int digits) {
  return parse_real(fmt::format("{:.{}g}", value, digits)).value_or(value);
}

}  // namespace darkfield
