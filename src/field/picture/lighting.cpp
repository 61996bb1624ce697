#include "field/picture/lighting.hpp"

#include <algorithm>
#include <numbers>

namespace darkfield {
namespace {

// Spread evenly over the sphere, along a golden spiral.
const std::array<Vec3, 48>& directions() {
  static const auto all = [] {
    std::array<Vec3, 48> result{};
    for (std::size_t i = 0; i < result.size(); ++i) {
      const double z = 1 - (2.0 * i + 1) / result.size();
      const double angle = 2 * std::numbers::pi * std::numbers::phi * i;
      const double radius = std::sqrt(1 - z * z);
      result[i] = {radius * std::cos(angle), radius * std::sin(angle), z};
    }
    return result;
  }();
  return all;
}

}  // namespace

float openness(const Surface& surface, const Vec3& point, const Vec3& normal) {
  const double unit = std::max(1.0, 2 * surface.voxel());
  const double softness = std::min(1.0, 3 * surface.voxel()) * unit;
  const Vec3 start = moved(point, normal, 0.7 * unit);
  double open = 0, all = 1e-9;
  for (const Vec3& direction : directions()) {
    const double weight = dot(direction, normal);
    if (weight <= 0) continue;
    float nearest = softness;
    for (const double distance : {1.5, 3.5, 7.0, 13.0}) {
      nearest = std::min(nearest, surface.rough_distance(moved(start, direction, distance * unit)));
      if (nearest < -softness / 2) break;
    }
    open += weight * std::clamp(0.5 + nearest / softness, 0.0, 1.0);
    all += weight;
  }
  return static_cast<float>(open / all);
}

Colour lit(const Colour& colour, const Vec3& normal, float openness) {
  static const Vec3 lamp = normalised({-0.45, 0.55, 0.75});
  static const Vec3 halfway = normalised(moved(lamp, {0, 0, 1}, 1));
  const double direct = std::max(dot(normal, lamp), 0.0), facing = std::max(normal[2], 0.0);
  const double light = (0.50 + 0.36 * direct + 0.21 * facing) * (0.42 + 0.58 * openness);
  double gleam = std::max(dot(normal, halfway), 0.0);
  for (int squarings = 0; squarings < 6; ++squarings) gleam *= gleam;
  return mix(mix({}, colour, std::min<float>(light, 1)), kWhite, 0.3 * gleam * openness);
}

}  // namespace darkfield
