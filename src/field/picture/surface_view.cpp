#include "field/picture/surface_view.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/threads.hpp"

namespace darkfield {
namespace {

constexpr float kNothing = std::numeric_limits<float>::quiet_NaN();
constexpr int kSubsamples = 3;  // along each side of a pixel on an edge

// Directions spread evenly over the sphere.
const std::array<Vec3, 48>& directions() {
  static const auto all = [] {
    std::array<Vec3, 48> result{};
    for (std::size_t i = 0; i < result.size(); ++i) result[i] = on_sphere({}, 1, i, result.size());
    return result;
  }();
  return all;
}

// Ambient occlusion: the unoccluded fraction of the hemisphere above a point of `surface`.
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

// Blinn-Phong shading, lit from the viewer's upper left. In `normal`, z points at the viewer.
Colour lit(const Colour& colour, const Vec3& normal, float openness) {
  static const Vec3 lamp = normalised({-0.45, 0.55, 0.75});
  static const Vec3 halfway = normalised(moved(lamp, {0, 0, 1}, 1));
  const double direct = std::max(dot(normal, lamp), 0.0), facing = std::max(normal[2], 0.0);
  const double light = (0.50 + 0.36 * direct + 0.21 * facing) * (0.42 + 0.58 * openness);
  double gleam = std::max(dot(normal, halfway), 0.0);
  for (int squarings = 0; squarings < 6; ++squarings) gleam *= gleam;
  return mix(mix({}, colour, std::min<float>(light, 1)), kWhite, 0.3 * gleam * openness);
}

}  // namespace

SurfaceView::SurfaceView(const Surface& surface, const Camera& camera)
    : surface_(surface), camera_(camera) {
  find_first_cells();
  const Rect& rect = camera_.rect;
  seen_.resize(static_cast<std::size_t>(rect.width) * rect.height);
  parallel_for(rect.height, [&](std::size_t y) {
    for (int x = 0; x < rect.width; ++x) {
      seen_[y * rect.width + x] = cast(pixel_centre(x, y)).value_or(kNothing);
    }
  });
  choose_samples();
}

void SurfaceView::find_first_cells() {
  const Size3& size = surface_.grid().size;
  first_inside_.resize(size[0] * size[1]);
  parallel_for(size[0], [&](std::size_t i) {
    for (std::size_t j = 0; j < size[1]; ++j) {
      std::size_t k = 0;
      while (k < size[2] && surface_.at({i, j, camera_.side > 0 ? size[2] - 1 - k : k}) >= 0) ++k;
      first_inside_[i * size[1] + j] = static_cast<int>(k);
    }
  });
}

// A ray runs along a column of cells, so the distance on it is linear between the grid's planes.
std::optional<double> SurfaceView::cast(Point at) const {
  const Grid& grid = surface_.grid();
  const Vec3 point = camera_.unproject(at, 0);
  const double x = (point[0] - grid.origin[0]) / surface_.voxel();
  const double y = (point[1] - grid.origin[1]) / surface_.voxel();
  if (x < 0 || y < 0 || x >= grid.size[0] - 1 || y >= grid.size[1] - 1) return std::nullopt;
  const auto i = static_cast<std::size_t>(x), j = static_cast<std::size_t>(y);
  const auto s = static_cast<float>(x - i), t = static_cast<float>(y - j);
  const int planes = static_cast<int>(grid.size[2]);
  const int* near = &first_inside_[i * grid.size[1] + j];
  const int first = std::min({near[0], near[1], near[grid.size[1]], near[grid.size[1] + 1]});
  float before = 0;
  for (int step = std::max(first - 1, 0); step < planes; ++step) {
    const std::size_t k = camera_.side > 0 ? planes - 1 - step : step;
    const float here =
        (1 - s) * ((1 - t) * surface_.at({i, j, k}) + t * surface_.at({i, j + 1, k})) +
        s * ((1 - t) * surface_.at({i + 1, j, k}) + t * surface_.at({i + 1, j + 1, k}));
    if (here < 0) {
      return grid.origin[2] + (k + camera_.side * here / (here - before)) * surface_.voxel();
    }
    before = here;
  }
  return std::nullopt;
}

float SurfaceView::seen(int x, int y) const {
  const Rect& rect = camera_.rect;
  if (x < 0 || y < 0 || x >= rect.width || y >= rect.height) return kNothing;
  return seen_[static_cast<std::size_t>(y) * rect.width + x];
}

Point SurfaceView::pixel_centre(int x, int y) const {
  return {camera_.rect.left + x + 0.5, camera_.rect.top + y + 0.5};
}

void SurfaceView::choose_samples() {
  constexpr long kFewPixels = 20'000;
  const long covered =
      std::count_if(seen_.begin(), seen_.end(), [](float z) { return !std::isnan(z); });
  patch_ = covered <= kFewPixels ? 1 : 3;
  patches_across_ = static_cast<int>(ceil_div(camera_.rect.width, patch_));
  sample_of_patch_.assign(patches_across_ * ceil_div(camera_.rect.height, patch_), -1);
  const int pixels = patch_ * patch_;
  for (std::size_t patch = 0; patch < sample_of_patch_.size(); ++patch) {
    // The middle pixel, or failing that any other that sees the surface.
    for (int n = 0; n < pixels && sample_of_patch_[patch] < 0; ++n) {
      const int pixel = (pixels / 2 + n) % pixels;
      const int x = static_cast<int>(patch % patches_across_) * patch_ + pixel % patch_;
      const int y = static_cast<int>(patch / patches_across_) * patch_ + pixel / patch_;
      if (std::isnan(seen(x, y))) continue;
      sample_of_patch_[patch] = static_cast<int>(samples_.size());
      samples_.push_back({.point = camera_.unproject(pixel_centre(x, y), seen(x, y))});
    }
  }
  constexpr std::size_t kPerPiece = 512;
  parallel_for(ceil_div(samples_.size(), kPerPiece), [&](std::size_t piece) {
    const std::size_t last = std::min((piece + 1) * kPerPiece, samples_.size());
    for (std::size_t i = piece * kPerPiece; i < last; ++i) {
      Sample& sample = samples_[i];
      sample.normal = surface_.normal(sample.point);
      sample.openness = openness(surface_, sample.point, sample.normal);
    }
  });
}

std::vector<Vec3> SurfaceView::probe_points(double height) const {
  std::vector<Vec3> points;
  points.reserve(samples_.size());
  for (const Sample& sample : samples_) {
    points.push_back(surface_.pose().world(moved(sample.point, sample.normal, height)));
  }
  return points;
}

bool SurfaceView::on_edge(int x, int y) const {
  const double jump = 4 / camera_.scale;
  const float here = seen(x, y);
  const auto differs = [&](float other) {
    return std::isnan(here) != std::isnan(other) || std::abs(here - other) > jump;
  };
  return differs(seen(x - 1, y)) || differs(seen(x + 1, y)) || differs(seen(x, y - 1)) ||
         differs(seen(x, y + 1));
}

// Samples are weighted by their distance in 3D, so that colour does not leak across a silhouette.
// The pixel or a neighbour hits the surface, so there is always a sample.
Colour SurfaceView::shade(int x, int y, const Vec3& point, std::span<const float> potentials,
                          const ColourScale& scale) const {
  const int rows = static_cast<int>(sample_of_patch_.size()) / patches_across_;
  const int column = x / patch_, row = y / patch_;
  const double sharpness = 0.35 * camera_.scale * camera_.scale / (patch_ * patch_);
  double total = 0, potential = 0, open = 0;
  for (int v = std::max(row - 1, 0); v < std::min(row + 2, rows); ++v) {
    for (int u = std::max(column - 1, 0); u < std::min(column + 2, patches_across_); ++u) {
      const int i = sample_of_patch_[v * patches_across_ + u];
      if (i < 0) continue;
      double weight = 1 / (1 + sharpness * distance_squared(point, samples_[i].point));
      weight *= weight;
      weight *= weight;
      total += weight;
      potential += weight * potentials[i];
      open += weight * samples_[i].openness;
    }
  }
  const Vec3 normal = surface_.normal(point);
  return lit(scale.colour(potential / total),
             {camera_.side * normal[0], normal[1], camera_.side * normal[2]},
             static_cast<float>(open / total));
}

void SurfaceView::draw(Canvas& canvas, std::span<const float> potentials, const ColourScale& scale,
                       std::span<const Vec3> ions) const {
  const Rect& rect = camera_.rect;
  parallel_for(rect.height, [&](std::size_t row) {
    const int y = static_cast<int>(row);
    for (int x = 0; x < rect.width; ++x) {
      const Point centre = pixel_centre(x, y);
      if (!on_edge(x, y)) {
        if (std::isnan(seen(x, y))) continue;
        canvas.blend(rect.left + x, rect.top + y,
                     shade(x, y, camera_.unproject(centre, seen(x, y)), potentials, scale));
        continue;
      }
      Colour mean;
      float hits = 0;
      for (int n = 0; n < kSubsamples * kSubsamples; ++n) {
        const int across = n % kSubsamples, down = n / kSubsamples;
        const Point at{centre.x + (across + 0.5) / kSubsamples - 0.5,
                       centre.y + (down + 0.5) / kSubsamples - 0.5};
        if (const auto z = cast(at)) {
          mean = mix(mean, shade(x, y, camera_.unproject(at, *z), potentials, scale), 1 / ++hits);
        }
      }
      canvas.blend(rect.left + x, rect.top + y, mean, hits / (kSubsamples * kSubsamples));
    }
  });
  draw_ions(canvas, ions);
}

void SurfaceView::draw_ions(Canvas& canvas, std::span<const Vec3> ions) const {
  std::vector<Vec3> far_to_near;
  for (const Vec3& ion : ions) far_to_near.push_back(surface_.pose().posed(ion));
  const int side = camera_.side;
  std::stable_sort(far_to_near.begin(), far_to_near.end(),
                   [&](const Vec3& a, const Vec3& b) { return side * a[2] < side * b[2]; });
  const double radius = std::max(kIonRadius * camera_.scale, 2.5);
  const int reach = static_cast<int>(radius) + 2;
  for (const Vec3& ion : far_to_near) {
    const Point centre = camera_.project(ion);
    const int middle_x = static_cast<int>(centre.x) - camera_.rect.left;
    const int middle_y = static_cast<int>(centre.y) - camera_.rect.top;
    for (int y = middle_y - reach; y <= middle_y + reach; ++y) {
      for (int x = middle_x - reach; x <= middle_x + reach; ++x) {
        const Point at = pixel_centre(x, y);
        const double u = (at.x - centre.x) / radius, v = (centre.y - at.y) / radius;
        const double off = std::sqrt(u * u + v * v), w = std::sqrt(std::max(1 - off * off, 0.0));
        if (side * seen(x, y) > side * ion[2] + w * kIonRadius) continue;
        canvas.blend(camera_.rect.left + x, camera_.rect.top + y, lit(kIonColour, {u, v, w}, 1),
                     static_cast<float>((1 - off) * radius + 0.5));
      }
    }
  }
}

}  // namespace darkfield
