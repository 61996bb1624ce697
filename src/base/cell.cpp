#include "base/cell.hpp"

#include <numbers>
#include <span>

namespace darkfield {
namespace {

// Greedy reduction, which in up to three dimensions is Minkowski's.
void shorten_edges(std::span<Vec3> edges) {
  for (bool changed = true; changed;) {
    changed = false;
    for (std::size_t a = 0; a < edges.size(); ++a) {
      const Vec3 &b = edges[(a + 1) % edges.size()], &c = edges[(a + 2) % edges.size()];
      const std::array others{b, c, moved(b, c, 1), moved(b, c, -1)};
      for (const Vec3& other : std::span(others).first(edges.size() == 2 ? 1 : 4)) {
        const double along = dot(edges[a], other) / dot(other, other);
        if (!(std::abs(along) > 0.5 + 1e-9)) continue;
        edges[a] = moved(edges[a], other, -std::round(along));
        changed = true;
      }
    }
  }
}

}  // namespace

Cell Cell::from_degrees(const Vec3& lengths, const Vec3& angles) {
  Vec3 cosines;
  // As a sine, so that a right angle gives exactly 0.
  for (int a = 0; a < 3; ++a)
    cosines[a] = angles[a] == 0 ? 0 : std::sin((90 - angles[a]) * std::numbers::pi / 180);
  const auto [a, b, c] = lengths;
  const auto [alpha, beta, gamma] = cosines;
  const double sine = std::sqrt(1 - gamma * gamma), y = (alpha - beta * gamma) / sine;
  return {{Vec3{a, 0, 0}, Vec3{b * gamma, b * sine, 0},
           Vec3{c * beta, c * y, c * std::sqrt(1 - beta * beta - y * y)}}};
}

Cell Cell::slab(const Vec3& a, const Vec3& b, double height) {
  const Vec3 normal = cross(a, b);
  return {{a, b, moved({}, normal, height / length_of(normal))}};
}

Vec3 Cell::lengths() const {
  return {length_of(edges[0]), length_of(edges[1]), length_of(edges[2])};
}

Vec3 Cell::degrees() const {
  Vec3 angles;
  for (int a = 0; a < 3; ++a) {
    const Vec3 &b = edges[(a + 1) % 3], &c = edges[(a + 2) % 3];
    angles[a] = std::atan2(length_of(cross(b, c)), dot(b, c)) / std::numbers::pi * 180;
  }
  return angles;
}

bool Cell::is_solid() const {
  const auto [a, b, c] = lengths();
  return std::isfinite(volume()) && volume() > 1e-6 * a * b * c;
}

Matrix3 Cell::reciprocal() const {
  const double signed_volume = dot(edges[0], cross(edges[1], edges[2]));
  Matrix3 rows;
  for (int a = 0; a < 3; ++a)
    rows[a] = moved({}, cross(edges[(a + 1) % 3], edges[(a + 2) % 3]), 1 / signed_volume);
  return rows;
}

Vec3 Cell::heights() const {
  const Matrix3 rows = reciprocal();
  return {1 / length_of(rows[0]), 1 / length_of(rows[1]), 1 / length_of(rows[2])};
}

Cell Cell::reduced() const {
  Cell shortest = *this;
  shorten_edges(shortest.edges);
  return shortest;
}

PeriodicImages::PeriodicImages(std::span<const Vec3> points, const Cell& cell, int repeats,
                               double reach) {
  const Matrix3 reciprocal = cell.reciprocal();
  const auto add = [&](std::uint32_t origin, const Vec3& shift) {
    positions.push_back(moved(points[origin], times(shift, cell.edges), 1));
    shifts.push_back(shift);
    origins.push_back(origin);
  };
  for (std::uint32_t i = 0; i < points.size(); ++i) {
    Vec3 shift{};
    for (int a = 0; a < repeats; ++a) shift[a] = -std::floor(dot(reciprocal[a], points[i]));
    add(i, shift);
  }
  Box region;
  for (int a = 0; a < repeats; ++a) {
    const double margin = std::min(reach * length_of(reciprocal[a]), 1.0);
    region.low[a] = -margin;
    region.high[a] = 1 + margin;
  }
  for (std::uint32_t i = 0; i < points.size(); ++i) {
    visit_shifts_into(region, times(reciprocal, positions[i]), repeats, [&](const Vec3& shift) {
      if (shift != Vec3{}) add(i, moved(shifts[i], shift, 1));
    });
  }
}

NearestImage::NearestImage(const Cell& cell, Boundary boundary) {
  if (boundary == Boundary::open) return;
  const bool is_slab = boundary == Boundary::slab;
  edges_ = cell.edges;
  shorten_edges(std::span(edges_).first(is_slab ? 2 : 3));
  if (is_slab) edges_ = Cell::slab(edges_[0], edges_[1]).edges;
  reciprocal_ = Cell{edges_}.reciprocal();
  if (is_slab) reciprocal_[2] = {};
  for (std::size_t i = 14; i < 27; ++i) {
    const auto [a, b, c] = unflatten(i, {3, 3, 3});
    if (is_slab && c != 1) continue;
    neighbours_.push_back(times(Vec3{double(a) - 1, double(b) - 1, double(c) - 1}, edges_));
    safe_squared_ = std::min(safe_squared_, dot(neighbours_.back(), neighbours_.back()) / 4);
  }
}

Vec3 NearestImage::search(Vec3 offset) const {
  Vec3 whole = times(reciprocal_, offset);
  for (double& fraction : whole) fraction = std::nearbyint(fraction);
  offset = difference(offset, times(whole, edges_));
  for (bool changed = true; changed && dot(offset, offset) > safe_squared_;) {
    changed = false;
    for (const Vec3& neighbour : neighbours_) {
      const double along = dot(offset, neighbour);
      if (!(std::abs(along) > (0.5 + 1e-12) * dot(neighbour, neighbour))) continue;
      offset = moved(offset, neighbour, along > 0 ? -1 : 1);
      changed = true;
    }
  }
  return offset;
}

}  // namespace darkfield
