// Chooses the points of a map that lie outside a molecule.
#include <cmath>
#include <numbers>
#include <optional>

#include "base/elements.hpp"
#include "fit/reference/conformers.hpp"

namespace darkfield {
namespace {

struct Sphere {
  Vec3 centre;
  double radius;

  bool contains(const Vec3& point) const {
    return distance_squared(point, centre) < radius * radius;
  }
};

void mark_inside(const Grid& grid, const Sphere& sphere, std::vector<bool>& inside) {
  Size3 low, high;
  for (int a = 0; a < 3; ++a) {
    const auto index = [&](double offset) {
      const double at = std::ceil((sphere.centre[a] + offset - grid.origin[a]) / grid.spacing[a]);
      return static_cast<std::size_t>(std::clamp(at, 0.0, static_cast<double>(grid.size[a])));
    };
    low[a] = index(-sphere.radius);
    high[a] = index(sphere.radius);
  }
  for (Size3 at = low; at[0] < high[0]; ++at[0]) {
    for (at[1] = low[1]; at[1] < high[1]; ++at[1]) {
      for (at[2] = low[2]; at[2] < high[2]; ++at[2]) {
        if (sphere.contains(grid.point(at))) inside[flatten(at, grid.size)] = true;
      }
    }
  }
}

// The nearest corner of the point's cell that is not inside; nothing if the point is off the grid.
std::optional<std::size_t> nearest_outside(const Grid& grid, const std::vector<bool>& inside,
                                           const Vec3& point) {
  if (!grid.box().contains(point)) return std::nullopt;
  std::optional<std::size_t> best;
  for (int corner = 0; corner < 8; ++corner) {
    Size3 at;
    for (int a = 0; a < 3; ++a) {
      const auto below = static_cast<std::size_t>((point[a] - grid.origin[a]) / grid.spacing[a]);
      at[a] = std::min<std::size_t>(below + (corner >> a & 1), grid.size[a] - 1);
    }
    if (inside[flatten(at, grid.size)]) continue;
    if (!best ||
        distance_squared(grid.point(at), point) < distance_squared(grid.point(*best), point))
      best = flatten(at, grid.size);
  }
  return best;
}

// In Å: the Merz-Kollman radius where there is one, and otherwise the van der Waals radius.
double shell_radius(std::uint8_t element) {
  constexpr std::array<std::pair<int, double>, 8> kRadii{
      {{1, 1.2}, {6, 1.5}, {7, 1.5}, {8, 1.4}, {9, 1.35}, {15, 1.8}, {16, 1.75}, {17, 1.7}}};
  for (const auto& [number, radius] : kRadii) {
    if (number == element) return radius;
  }
  return vdw_radius(element);
}

}  // namespace

ShellSample sample_shells(const Grid& grid, std::span<const std::uint8_t> elements,
                          std::span<const Vec3> positions, const Shells& shells) {
  const auto spheres_at = [&](double scale) {
    std::vector<Sphere> spheres(elements.size());
    for (std::size_t i = 0; i < elements.size(); ++i)
      spheres[i] = {positions[i], scale * shell_radius(elements[i])};
    return spheres;
  };
  std::vector<bool> inside(grid.count()), taken(grid.count(), shells.whole_map);
  for (const Sphere& sphere : spheres_at(shells.scales[0])) mark_inside(grid, sphere, inside);

  double wanted = 0, missing = 0;
  for (const double scale : shells.whole_map ? std::vector<double>() : shells.scales) {
    const std::vector<Sphere> spheres = spheres_at(scale);
    for (const Sphere& sphere : spheres) {
      std::vector<Sphere> near;
      std::ranges::copy_if(spheres, std::back_inserter(near), [&](const Sphere& other) {
        return &other != &sphere &&
               Sphere{other.centre, other.radius + sphere.radius}.contains(sphere.centre);
      });
      const auto count = static_cast<std::size_t>(
          std::ceil(4 * std::numbers::pi * sphere.radius * sphere.radius * shells.density));
      for (std::size_t i = 0; i < count; ++i) {
        const Vec3 point = on_sphere(sphere.centre, sphere.radius, i, count);
        if (std::ranges::any_of(near, [&](const Sphere& s) { return s.contains(point); })) continue;
        const auto index = nearest_outside(grid, inside, point);
        if (index) taken[*index] = true;
        wanted += 1;
        missing += index ? 0 : 1;
      }
    }
  }
  ShellSample sample{{}, missing / std::max(wanted, 1.0)};
  for (std::size_t i = 0; i < grid.count(); ++i) {
    if (taken[i] && !inside[i]) sample.points.push_back(i);
  }
  return sample;
}

}  // namespace darkfield
