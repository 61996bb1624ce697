// Recovers the nuclei that a potential's points were laid round, from the points alone.
#include <bit>
#include <cmath>
#include <set>
#include <tuple>
#include <vector>

#include "fit/reference/unit_checks.hpp"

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

// Lattices are excluded, since many of their points lie on a sphere round any node. One is
// recognised by its few distinct coordinates or, if rotated, by a translation that maps many of its
// points onto others.
bool is_lattice(std::span<const Vec3> points) {
  std::array<std::set<long>, 3> planes;
  for (const Vec3& point : points) {
    for (int a = 0; a < 3; ++a) planes[a].insert(std::lround(point[a] * 1e4));
  }
  if (std::ranges::all_of(planes, [&](const auto& on) { return 6 * on.size() < points.size(); }))
    return true;
  constexpr std::size_t kSample = 20;
  const Vec3& from = points[points.size() / 2];
  const Vec3 to = std::ranges::min(points, {}, [&](const Vec3& point) {
    return point == from ? Box::kInfinity : distance_squared(point, from);
  });
  std::size_t repeats = 0;
  for (std::size_t n = 0; n < kSample; ++n) {
    const Vec3 next = moved(points[n * points.size() / kSample], difference(to, from), 1);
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
  for (int i = 0; i < 3; ++i) edges[i] = difference(corners[i + 1], corners[0]);
  Vec3 centre{};
  for (int i = 0; i < 3; ++i) {
    const Vec3 normal = cross(edges[(i + 1) % 3], edges[(i + 2) % 3]);
    centre = moved(centre, normal, dot(edges[i], edges[i]) / 2);
  }
  const double determinant = dot(edges[0], cross(edges[1], edges[2]));
  for (int a = 0; a < 3; ++a) centre[a] = corners[0][a] + centre[a] / determinant;
  return centre;
}

// The sphere round `centre` with this radius; it has no points if any of `nearby` lies inside.
EmptySphere empty_sphere(const Vec3& centre, double radius, std::span<const std::size_t> nearby,
                         std::span<const Vec3> points) {
  EmptySphere sphere{centre, {}};
  for (const std::size_t i : nearby) {
    const double height = std::sqrt(distance_squared(points[i], centre)) - radius;
    if (height < -kOnSphere) return {centre, {}};
    if (height < kOnSphere) sphere.points.push_back(i);
    sphere.just_outside += height >= kOnSphere && height < 10 * kOnSphere;
  }
  return sphere;
}

// The indices of the points within 5 Å of `atom`, nearest first.
std::vector<std::size_t> points_near(const Vec3& atom, std::span<const Vec3> points) {
  constexpr double kReach = 5;  // Å
  std::vector<std::pair<double, std::size_t>> found;
  for (std::size_t i = 0; i < points.size(); ++i) {
    if (const double squared = distance_squared(points[i], atom); squared < kReach * kReach)
      found.emplace_back(squared, i);
  }
  std::ranges::sort(found);
  std::vector<std::size_t> nearby(found.size());
  std::ranges::transform(found, nearby.begin(), [](const auto& pair) { return pair.second; });
  return nearby;
}

// The empty spheres through any four of the unclaimed points nearest to `atom` whose centres lie
// within a bond's length of it.
void add_spheres_near(const Vec3& atom, std::span<const std::size_t> nearby,
                      std::span<const Vec3> points, const std::vector<bool>& claimed,
                      std::vector<EmptySphere>& found) {
  constexpr double kLongestBond = 1.9;  // Å
  constexpr std::size_t kSeeds = 10;
  std::vector<Vec3> seeds;
  for (const std::size_t i : nearby) {
    if (!claimed[i] && seeds.size() < kSeeds) seeds.push_back(points[i]);
  }
  for (unsigned subset = 0; subset < 1U << seeds.size(); ++subset) {
    if (std::popcount(subset) != 4) continue;
    std::array<Vec3, 4> corners{};
    for (unsigned i = 0, n = 0; i < seeds.size(); ++i) {
      if ((subset >> i & 1) != 0) corners[n++] = seeds[i];
    }
    const Vec3 centre = circumcentre(corners);
    if (!(distance_squared(centre, atom) < kLongestBond * kLongestBond)) continue;
    EmptySphere sphere =
        empty_sphere(centre, std::sqrt(distance_squared(centre, corners[0])), nearby, points);
    if (sphere.points.size() >= kLeastOnSphere) found.push_back(std::move(sphere));
  }
}

}  // namespace

std::optional<Vec3> shell_centre_without_atom(std::span<const Vec3> atoms,
                                              std::span<const Vec3> points) {
  if (points.empty() || is_lattice(points)) return std::nullopt;
  // A ring of one shell lies on other spheres too, so the atoms claim their points first.
  std::vector<bool> claimed(points.size());
  const auto claim = [&](const EmptySphere& sphere) {
    for (const std::size_t i : sphere.points) claimed[i] = true;
  };
  std::vector<std::vector<std::size_t>> nearby;
  for (const Vec3& atom : atoms) {
    const std::vector<std::size_t>& own = nearby.emplace_back(points_near(atom, points));
    if (own.empty()) continue;
    claim(empty_sphere(atom, std::sqrt(distance_squared(atom, points[own[0]])), own, points));
  }
  std::vector<EmptySphere> spheres;
  for (std::size_t i = 0; i < atoms.size(); ++i)
    add_spheres_near(atoms[i], nearby[i], points, claimed, spheres);
  for (const EmptySphere& sphere : spheres) {
    if (std::ranges::any_of(atoms, [&](const Vec3& atom) {
          return distance_squared(atom, sphere.centre) < kOffCentre * kOffCentre;
        }))
      claim(sphere);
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
