#include "io/maps/map_formats.hpp"

#include <cmath>
#include <optional>

#include "base/limits.hpp"
#include "base/readable.hpp"
#include "base/text.hpp"
#include "base/units.hpp"

namespace darkfield {
namespace {

constexpr std::string_view kSignature = "Darkfield: ";
constexpr std::array<std::string_view, 4> kPeriodWords{"period_a ", "period_b ", "period_c ",
                                                       "period_corner "};

// The three numbers that follow `word`, up to a semicolon.
std::optional<Vec3> vector_after(std::string_view comment, std::string_view word) {
  const std::size_t at = comment.find(word);
  if (at == std::string_view::npos) return std::nullopt;
  comment.remove_prefix(at + word.size());
  std::vector<std::string_view> words;
  split_words(comment.substr(0, comment.find(';')), words);
  if (words.size() != 3) return std::nullopt;
  Vec3 vector;
  for (int a = 0; a < 3; ++a) {
    vector[a] = parse_real(words[a]).value_or(Box::kInfinity);
    if (std::abs(vector[a]) > limits::kCoordinate) return std::nullopt;
  }
  return vector;
}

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

Grid checked_grid(std::string_view where, const Vec3& origin, const Matrix3& steps,
                  const Size3& size) {
  for (int a = 0; a < 3; ++a) {
    if (const double length = length_of(steps[a]); !(length > 0) || length > limits::kCoordinate) {
      fail("{}: the spacing along {} is {:g}; it must be above 0 and at most {:g} Å", where,
           "xyz"[a], length, limits::kCoordinate);
    }
  }
  if (!Cell{steps}.is_solid()) fail("{}: the grid's three steps lie in one plane", where);
  return grid_of_steps(origin, steps, size);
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
  for (const Vec3& corner : {grid.origin, grid.box().low, grid.box().high}) {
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

std::vector<std::string> period_comments(const MapPeriod& period) {
  std::vector<std::string> comments;
  const auto add = [&](std::string_view word, Vec3 vector) {
    for (double& part : vector) part = std::round(part * 1e6) / 1e6 + 0.0;
    comments.push_back(fmt::format("{}{} {} {}", word, vector[0], vector[1], vector[2]));
  };
  for (std::size_t a = 0; a < period.edges.size(); ++a) add(kPeriodWords.at(a), period.edges[a]);
  if (!period.edges.empty() && period.corner != Vec3{}) add(kPeriodWords[3], period.corner);
  return comments;
}

void read_map_comment(std::string_view comment, StoredMap& map) {
  std::vector<Vec3>& edges = map.period.edges;
  while (edges.size() < 3) {
    const auto edge = vector_after(comment, kPeriodWords.at(edges.size()));
    if (!edge) break;
    edges.push_back(*edge);
  }
  map.period.corner = vector_after(comment, kPeriodWords[3]).value_or(map.period.corner);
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
