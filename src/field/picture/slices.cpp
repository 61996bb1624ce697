#include "field/picture/slices.hpp"

#include <algorithm>
#include <cmath>

#include "base/threads.hpp"
#include "field/maps/sampler.hpp"
#include "field/picture/surface_view.hpp"
#include "picture/lettering.hpp"
#include "picture/ticks.hpp"

namespace darkfield {
namespace {

using Panel = Slices::Panel;

// Pixels kept for labels round each slice.
constexpr int kLeft = 92, kRight = 14, kAbove = 40, kBelow = 66;

Point project(const Panel& panel, const Vec3& point) {
  return {panel.rect.centre().x + (point[panel.across] - panel.centre[panel.across]) * panel.scale,
          panel.rect.centre().y - (point[panel.up] - panel.centre[panel.up]) * panel.scale};
}

// The fractional index of `point` along an axis, clamped to the grid.
double steps(const Grid& grid, const Vec3& point, int axis) {
  return std::clamp<double>((point[axis] - grid.origin[axis]) / grid.spacing[axis], 0,
                            grid.size[axis] - 1);
}

bool covers_period(const Grid& map, const MapPeriod& period) {
  if (period.edges.empty()) return false;
  Cell spanned{steps_of(map)};
  for (int a = 0; a < 3; ++a) spanned.edges[a] = moved({}, spanned.edges[a], double(map.size[a]));
  if (period.boundary() == Boundary::slab) spanned.edges[2] = period.cell().edges[2];
  return spanned.volume() > 0.99 * period.cell().volume();
}

// The box round the images of a periodic map's points that are nearest to `centre`.
Box box_about(const Vec3& centre, const Grid& map, const MapPeriod& period) {
  constexpr std::size_t kSample = 33;
  const NearestImage nearest(period.cell(), period.boundary());
  Box box;
  for (std::size_t i = 0; i < kSample * kSample * kSample; ++i) {
    Size3 index = unflatten(i, {kSample, kSample, kSample});
    for (int a = 0; a < 3; ++a) index[a] = index[a] * (map.size[a] - 1) / (kSample - 1);
    box.include(moved(centre, nearest(difference(map.point(index), centre)), 1));
  }
  return box;
}

// An axis-aligned grid within `box`, whose points are the map's own if that is axis-aligned too.
Grid axis_aligned_view(const Grid& map, const Box& box) {
  Grid view{{}, map.spacing, {}};
  for (int a = 0; a < 3; ++a) {
    const auto index = [&](double at) { return std::round((at - map.origin[a]) / map.spacing[a]); };
    view.origin[a] = map.origin[a] + index(box.low[a]) * map.spacing[a];
    view.size[a] = static_cast<std::size_t>(index(box.high[a]) - index(box.low[a])) + 1;
  }
  return view;
}

// Where the map ends, the half voxel round `view` has the values of its faces.
void sample(Panel& panel, const Grid& view, const MapSampler& map, const Surface* surface) {
  const Box box = view.box();
  const Rect& rect = panel.rect;
  panel.values.resize(static_cast<std::size_t>(rect.width) * rect.height);
  panel.distances.resize(panel.values.size());
  parallel_for(rect.height, [&](std::size_t y) {
    for (int x = 0; x < rect.width; ++x) {
      Vec3 point = panel.centre;
      point[panel.across] += (x + 0.5 - rect.width / 2.0) / panel.scale;
      point[panel.up] -= (y + 0.5 - rect.height / 2.0) / panel.scale;
      panel.distances[y * rect.width + x] =
          surface != nullptr ? surface->distance(surface->pose().posed(point)) : 1;
      const float value = map(point);
      for (int a = 0; a < 3; ++a) point[a] = std::clamp(point[a], box.low[a], box.high[a]);
      panel.values[y * rect.width + x] = std::isnan(value) ? map(point) : value;
    }
  });
}

// How much of a pixel is covered by the line, `thickness` wide, on which `field` equals `level`.
float contour(const std::vector<float>& field, const Rect& rect, int x, int y, double level,
              double thickness) {
  const auto at = [&](int u, int v) -> double {
    return field[std::clamp(v, 0, rect.height - 1) * rect.width + std::clamp(u, 0, rect.width - 1)];
  };
  const double dx = at(x + 1, y) - at(x - 1, y), dy = at(x, y + 1) - at(x, y - 1);
  const double pixels = std::abs(at(x, y) - level) / (std::sqrt(dx * dx + dy * dy) / 2);
  const double cover = thickness / 2 + 0.5 - pixels;
  return cover > 0 ? std::min<float>(cover, 1) : 0;
}

void draw_map(Canvas& canvas, const Panel& panel, const ColourScale& scale) {
  const Rect& rect = panel.rect;
  parallel_for(rect.height, [&](std::size_t row) {
    const int y = static_cast<int>(row);
    for (int x = 0; x < rect.width; ++x) {
      const float value = panel.values[row * rect.width + x];
      Colour colour = scale.colour(value);
      const double level = std::round(value / scale.step()) * scale.step();
      const bool on_bar = std::abs(level) < scale.high() + scale.step() / 2;
      if (panel.distances[row * rect.width + x] > 0 && on_bar) {
        colour = mix(colour, kInk, 0.22F * contour(panel.values, rect, x, y, level, 1));
      }
      colour = mix(colour, kInk, contour(panel.distances, rect, x, y, 0, 1.7));
      canvas.blend(rect.left + x, rect.top + y, colour);
    }
  });
}

void draw_axes(Canvas& canvas, const Panel& panel) {
  const Rect& rect = panel.rect;
  canvas.frame(rect, 1, kInk);
  const TextStyle below{.size = 19, .align = Align::centre},
      left{.size = 19, .align = Align::right};
  double widest = 0;
  for (const int axis : {panel.across, panel.up}) {
    const bool across = axis == panel.across;
    const double middle = panel.centre[axis];
    const double half = (across ? rect.width : rect.height) / panel.scale / 2;
    const double label = text_width(tick_label(-std::ceil(std::abs(middle) + half)), below);
    const double gap = across ? std::max(label + 16, 56.0) : 48;
    const std::vector<double> values = axis_ticks(middle - half, middle + half, gap / panel.scale);
    // On a narrow slice the two labels move apart, so as not to overlap.
    const double widths =
        text_width(tick_label(values[0]), below) + text_width(tick_label(values[1]), below);
    const double lacking = (across ? widths / 2 + 10 : 22) - (values[1] - values[0]) * panel.scale;
    const double spread = values.size() == 2 ? std::max(lacking / 2, 0.0) : 0;
    for (const double value : values) {
      const double shift = value == values[0] ? -spread : spread;
      Vec3 point = panel.centre;
      point[axis] = value;
      const auto [x, y] = project(panel, point);
      if (across) {
        canvas.line({x, rect.bottom() + 1.0}, {x, rect.bottom() + 6.0}, 1.5, kInk);
        draw_text(canvas, {x + shift, rect.bottom() + 21.0}, tick_label(value), below);
      } else {
        canvas.line({rect.left - 6.0, y}, {rect.left - 1.0, y}, 1.5, kInk);
        draw_text(canvas, {rect.left - 10.0, y - shift}, tick_label(value), left);
        widest = std::max(widest, text_width(tick_label(value), left));
      }
    }
  }
  const auto [x, y] = rect.centre();
  const auto name = [](int axis) { return fmt::format("{} (Å)", "xyz"[axis]); };
  draw_text(canvas, {x, rect.bottom() + 50.0}, name(panel.across),
            {.size = 21, .align = Align::centre});
  draw_text(canvas, {rect.left - widest - 28, y}, name(panel.up),
            {.size = 21, .align = Align::centre, .upward = true});
  const double position = std::round(panel.centre[panel.through] * 100) / 100;
  draw_text(canvas, {x, rect.top - 20.0},
            fmt::format("{} = {} Å", "xyz"[panel.through], tick_label(position)),
            {.size = 22, .align = Align::centre});
}

void draw_ions(Canvas& canvas, const Panel& panel, std::span<const Vec3> ions) {
  const Rect& rect = panel.rect;
  const double radius = std::clamp(kIonRadius * panel.scale, 3.0, 9.0);
  for (const Vec3& ion : ions) {
    const Point at = project(panel, ion);
    if (std::abs(ion[panel.through] - panel.centre[panel.through]) > kIonRadius ||
        at.x < rect.left || at.x > rect.right() || at.y < rect.top || at.y > rect.bottom()) {
      continue;
    }
    canvas.disc(at, radius + 1, kInk);
    canvas.disc(at, radius, kIonColour);
  }
}

}  // namespace

Vec3 slicing_point(std::span<const Vec3> atoms, const Vec3& centre) {
  constexpr double kAmongAtoms = 3;  // Å; the gaps inside a protein are smaller
  const Vec3 nearest =
      std::ranges::min(atoms, {}, [&](const Vec3& atom) { return distance_squared(atom, centre); });
  return distance_squared(nearest, centre) > kAmongAtoms * kAmongAtoms ? nearest : centre;
}

Slices::Slices(const Grid& map, std::span<const float> values, const MapPeriod& period,
               const Surface* surface, const Vec3& through, const Rect& area) {
  const MapSampler sampler(map, values, period);
  const Grid grid = axis_aligned_view(
      map, covers_period(map, period) ? box_about(through, map, period) : map.box());
  constexpr int kThinnest = 4;  // pixels
  const int slot = area.width / 3;
  const int width = slot - kLeft - kRight, height = area.height - kAbove - kBelow;
  const auto length = [&](int axis) { return grid.spacing[axis] * grid.size[axis]; };
  double common = Box::kInfinity;
  for (const auto& [across, up] : {std::pair{0, 1}, {0, 2}, {1, 2}}) {
    const double scale = std::min(width / length(across), height / length(up));
    panels_.push_back({across, up, 3 - across - up, {}, scale, {}, {}, {}});
    common = std::min(common, scale);
  }
  int left = area.left + kLeft;
  for (Panel& panel : panels_) {
    // The slices share a scale, except one that this would shrink to less than half.
    if (2 * common >= panel.scale) panel.scale = common;
    const auto pixels = [&](int axis) {
      return std::max<int>(std::lround(length(axis) * panel.scale), kThinnest);
    };
    const int w = pixels(panel.across), h = pixels(panel.up);
    panel.rect = {left + (width - w) / 2, area.top + kAbove + (height - h) / 2, w, h};
    left += slot;

    const int a = panel.through;
    panel.centre = moved(moved({}, grid.origin, 0.5), grid.box().high, 0.5);
    panel.centre[a] = grid.origin[a] + grid.spacing[a] * std::round(steps(grid, through, a));
    sample(panel, grid, sampler, surface);
  }
}

std::vector<float> Slices::typical_values() const {
  std::vector<float> outside, all;
  for (const Panel& panel : panels_) {
    all.insert(all.end(), panel.values.begin(), panel.values.end());
    for (std::size_t i = 0; i < panel.values.size(); ++i) {
      if (panel.distances[i] > 0) outside.push_back(panel.values[i]);
    }
  }
  return outside.size() * 10 >= all.size() ? outside : all;
}

bool Slices::cut_molecule() const {
  return std::any_of(panels_.begin(), panels_.end(), [](const Panel& panel) {
    const auto [least, most] = std::minmax_element(panel.distances.begin(), panel.distances.end());
    return *least < 0 && *most > 0;
  });
}

void Slices::draw(Canvas& canvas, const ColourScale& scale, std::span<const Vec3> ions) const {
  for (const Panel& panel : panels_) {
    draw_map(canvas, panel, scale);
    draw_axes(canvas, panel);
    draw_ions(canvas, panel, ions);
  }
}

}  // namespace darkfield
