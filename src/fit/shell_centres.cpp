#include "fit/shell_centres.hpp"

#include <bit>
#include <cmath>
#include <tuple>
#include <vector>

namespace darkfield {
namespace {

constexpr double kOnSphere = 0.002;  // Å; allows for coordinates with three decimals
constexpr double kOffCentre = 0.1;   // Å; geometries from two levels of theory differ by less
constexpr std::size_t kLeastOnSphere = 9;  // any four points lie on a sphere, and a few by chance

struct EmptySphere {
  Vec3 centre;
  std::vector<std::size_t> points;
  std::size_t just_outside = 0;  // many, if the sphere only touches a smooth surface
};

// A lattice has many points on a sphere round any of its nodes. It is known by the step from one
// point to its nearest, which leads from most other points to a point too.
bool is_lattice(std::span<const Vec3> points) {
  constexpr std::size_t kSample = 20;
  const Vec3& from = points[points.size() / 2];
  const Vec3 to = std::ranges::min(points, {}, [&](const Vec3& point) {
    return point == from ? Box::kInfinity : distance_squared(point, from);
  });
  std::size_t repeats = 0;
  for (std::size_t n = 0; n < kSample; ++n) {
    Vec3 next = points[n * points.size() / kSample];
    for (int a = 0; a < 3; ++a) next[a] += to[a] - from[a];
    repeats += std::ranges::any_of(points, [&](const Vec3& point) {
      return distance_squared(point, next) < 4 * kOnSphere * kOnSphere;
    });
  }
  return repeats > kSample / 4;
}

// The point that is equally far from four others, by Cramer's rule. Not finite if they are
// coplanar.
Vec3 circumcentre(const std::array<Vec3, 4>& corners) {
  std::array<Vec3, 3> edges{};
  for (int i = 0; i < 3; ++i) {
    for (int a = 0; a < 3; ++a) edges[i][a] = corners[i + 1][a] - corners[0][a];
  }
  Vec3 centre{};
  double determinant = 0;
  for (int i = 0; i < 3; ++i) {
    const Vec3 &u = edges[(i + 1) % 3], &v = edges[(i + 2) % 3];
    for (int a = 0; a < 3; ++a) {
      const double cross = u[(a + 1) % 3] * v[(a + 2) % 3] - u[(a + 2) % 3] * v[(a + 1) % 3];
      centre[a] += distance_squared(corners[i + 1], corners[0]) * cross / 2;
      if (i == 0) determinant += edges[0][a] * cross;
    }
  }
  for (int a = 0; a < 3; ++a) centre[a] = corners[0][a] + centre[a] / determinant;
  return centre;
}

// The largest sphere round `centre` with none of the `nearby` points inside.
EmptySphere empty_sphere(const Vec3& centre, std::span<const std::size_t> nearby,
                         std::span<const Vec3> points) {
  double least = Box::kInfinity;
  for (const std::size_t i : nearby) least = std::min(least, distance_squared(points[i], centre));
  EmptySphere sphere{centre, {}};
  for (const std::size_t i : nearby) {
    const double height = std::sqrt(distance_squared(points[i], centre)) - std::sqrt(least);
    if (height < kOnSphere) sphere.points.push_back(i);
    sphere.just_outside += height >= kOnSphere && height < 10 * kOnSphere;
  }
  return sphere;
}

// The innermost shell of `atom`; or if it has none, those through any four of its nearest points.
void add_spheres_near(const Vec3& atom, std::span<const Vec3> points,
                      std::vector<EmptySphere>& found) {
  constexpr double kReach = 4, kFarthestCentre = 1.2;  // Å
  constexpr unsigned kSeeds = 10;
  std::vector<std::size_t> nearby;
  const auto distance = [&](std::size_t i) { return distance_squared(points[i], atom); };
  for (std::size_t i = 0; i < points.size(); ++i) {
    if (distance(i) < kReach * kReach) nearby.push_back(i);
  }
  if (nearby.size() < kSeeds) return;
  found.push_back(empty_sphere(atom, nearby, points));
  if (found.back().points.size() >= kLeastOnSphere) return;
  std::ranges::partial_sort(nearby, nearby.begin() + kSeeds, {}, distance);
  for (unsigned subset = 0; subset < 1U << kSeeds; ++subset) {
    if (std::popcount(subset) != 4) continue;
    std::array<Vec3, 4> corners{};
    for (unsigned i = 0, n = 0; i < kSeeds; ++i) {
      if ((subset >> i & 1) != 0) corners[n++] = points[nearby[i]];
    }
    const Vec3 centre = circumcentre(corners);
    if (distance_squared(centre, atom) < kFarthestCentre * kFarthestCentre)
      found.push_back(empty_sphere(centre, nearby, points));
  }
}

}  // namespace

std::optional<Vec3> shell_centre_without_atom(std::span<const Vec3> atoms,
                                              std::span<const Vec3> points) {
  if (points.empty() || is_lattice(points)) return std::nullopt;
  std::vector<EmptySphere> spheres;
  for (const Vec3& atom : atoms) add_spheres_near(atom, points, spheres);
  const auto is_round_atom = [&](const EmptySphere& sphere) {
    return std::ranges::any_of(atoms, [&](const Vec3& atom) {
      return distance_squared(atom, sphere.centre) < kOffCentre * kOffCentre;
    });
  };
  // A ring of one shell lies on other spheres too, so the atoms claim their points first.
  std::vector<bool> claimed(points.size());
  for (const EmptySphere& sphere : spheres) {
    if (!is_round_atom(sphere)) continue;
    for (const std::size_t i : sphere.points) claimed[i] = true;
  }
  std::optional<Vec3> centre;
  std::size_t most = kLeastOnSphere - 1;
  for (const EmptySphere& sphere : spheres) {
    const std::size_t own =
        std::ranges::count_if(sphere.points, [&](auto i) { return !claimed[i]; });
    if (own > most && own > 2 * sphere.just_outside)
      std::tie(most, centre) = std::pair(own, sphere.centre);
  }
  return centre;
}

}  // namespace darkfield
