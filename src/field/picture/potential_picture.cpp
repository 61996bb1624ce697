#include "field/picture/potential_picture.hpp"

#include <algorithm>
#include <cmath>
#include <optional>

#include "field/picture/slices.hpp"
#include "field/picture/surface_view.hpp"
#include "picture/lettering.hpp"
#include "picture/ticks.hpp"

namespace darkfield {
namespace {

constexpr int kWidth = 1800, kHeight = 1400, kMargin = 40;
constexpr int kTitleLine = 46, kSurfaceLine = 102, kViewLine = 794, kSliceLine = 872;
constexpr Rect kFront{kMargin, 128, 780, 640}, kBack{kMargin + 800, 128, 780, 640};
constexpr Rect kSliceArea{kMargin - 10, 898, 1590, 486};
constexpr Rect kSurfaceBar{1650, 250, 28, 420}, kSliceBar{1650, 972, 28, 346};

void check(const PotentialPicture& picture) {
  if (picture.values.empty() || picture.values.size() != picture.grid.count()) {
    fail("a picture needs one value for each point of its grid");
  }
  if (const double range = picture.surface_range;
      range != 0 && !(range >= 1e-30 && range <= 1e30)) {
    fail("the range of a picture's colours is {:g}; it must be above 0, or 0 to fit the values",
         range);
  }
}

// A camera that frames the whole surface and every ion.
Camera aim(const Surface& surface, std::span<const Vec3> ions, const Rect& rect, int side) {
  constexpr double kFill = 0.97, kLargestScale = 90;
  Box box = surface.box();
  for (const Vec3& ion : ions) {
    for (const double sign : {-1, 1}) {
      box.include(moved(surface.pose().posed(ion), {1, 1, 1}, sign * kIonRadius));
    }
  }
  const double scale = kFill * std::min(rect.width / box.side(0), rect.height / box.side(1));
  return {rect, moved(moved({}, box.low, 0.5), box.high, 0.5), std::min(scale, kLargestScale),
          side};
}

void draw_heading(Canvas& canvas, double y, std::string_view name, std::string_view legend) {
  const TextStyle style{.size = 26};
  draw_text(canvas, {kMargin, y}, name, style);
  const double left = kMargin + text_width(name, style) + 20;
  draw_text(canvas, {left, y + 1}, legend,
            {.size = 23, .colour = kFaintInk, .max_width = kWidth - kMargin - left});
}

// The directions of the file's x, y and z in a view. One that points away is fainter.
void draw_compass(Canvas& canvas, Point at, const Pose& pose, int side) {
  constexpr double kLength = 30, kLetter = 15;
  std::vector<Point> labels;
  for (int a = 0; a < 3; ++a) {
    const double x = side * pose.axes[0][a], y = -pose.axes[1][a], seen = std::hypot(x, y);
    if (seen < 0.25) continue;
    const Colour colour = side * pose.axes[2][a] < -0.1 ? mix(kFaintInk, kWhite, 0.3F) : kInk;
    canvas.line(at, {at.x + kLength * x, at.y + kLength * y}, 2, colour);
    Point label{at.x + (kLength + 11 / seen) * x, at.y + (kLength + 11 / seen) * y - 2};
    for (const Point& other : labels) {
      if (std::hypot(label.x - other.x, label.y - other.y) > kLetter) continue;
      label.x = other.x + std::copysign(kLetter, label.x - other.x);
    }
    labels.push_back(label);
    draw_text(canvas, label, std::string(1, "xyz"[a]),
              {.size = 18, .align = Align::centre, .colour = colour});
  }
}

void draw_scale_bar(Canvas& canvas, Point centre, double pixels_per_length) {
  const double length = round_step(70 / pixels_per_length);
  const int pixels = static_cast<int>(std::lround(length * pixels_per_length));
  canvas.fill({static_cast<int>(centre.x) - pixels / 2, static_cast<int>(centre.y), pixels, 5},
              kInk);
  draw_text(canvas, {centre.x, centre.y + 24}, tick_label(length) + " Å",
            {.size = 21, .align = Align::centre});
}

std::string in_brackets(const std::string& caption) {
  return caption.empty() ? "" : " (" + caption + ")";
}

// Writes a note under the surface's colour bar if most of the surface is off its scale.
void note_saturation(Canvas& canvas, std::span<const float> potentials, const ColourScale& scale,
                     const std::string& advice) {
  const std::size_t beyond = std::ranges::count_if(
      potentials, [&](float value) { return value < scale.low() || value > scale.high(); });
  if (2 * beyond <= potentials.size()) return;
  const std::string share = fmt::format("{}% is off this", 100 * beyond / potentials.size());
  Point at{kSurfaceBar.left - 2.0, kSurfaceBar.bottom() + 16.0};
  for (const char* line : {share.c_str(), "scale; raise", "surface_range", advice.c_str()}) {
    at.y += 24;
    draw_text(canvas, at, line, {.size = 19});
  }
}

void draw_surfaces(Canvas& canvas, const PotentialPicture& picture, const Surface& surface) {
  const Camera front = aim(surface, picture.ions, kFront, 1);
  const Camera back = aim(surface, picture.ions, kBack, -1);
  const SurfaceView front_view(surface, front), back_view(surface, back);
  // In the crevices that a small probe leaves, a point further out would lie in another atom.
  const double height = std::clamp(picture.probe_radius, 0.5, kProbeRadius);
  std::vector<Vec3> points = front_view.probe_points(height);
  const std::size_t in_front = points.size();
  for (const Vec3& point : back_view.probe_points(height)) points.push_back(point);
  const std::vector<float> potentials =
      points.empty() ? std::vector<float>() : picture.surface_potential(points);
  if (potentials.size() != points.size()) {
    fail("the picture got {} potentials for {} points", potentials.size(), points.size());
  }

  const ColourScale scale = picture.surface_range > 0 ? ColourScale(picture.surface_range)
                                                      : ColourScale::fitted(potentials);
  front_view.draw(canvas, std::span(potentials).first(in_front), scale, picture.ions);
  back_view.draw(canvas, std::span(potentials).subspan(in_front), scale, picture.ions);
  scale.draw_bar(canvas, kSurfaceBar, picture.surface_units);
  note_saturation(canvas, potentials, scale, picture.range_advice);
  draw_heading(canvas, kSurfaceLine, "Surface",
               fmt::format("coloured by the potential {} Å outside it{}{}", height,
                           in_brackets(picture.surface_caption),
                           picture.ions.empty() ? "" : "; ions in yellow"));
  for (const Camera& camera : {front, back}) {
    const double x = camera.rect.centre().x;
    const std::string_view name = camera.side > 0 ? "front" : "back (turned 180°)";
    const TextStyle style{.size = 23, .align = Align::centre};
    draw_text(canvas, {x, kViewLine}, name, style);
    const double left = camera.side > 0 ? camera.rect.left + 50 : camera.rect.right() - 50;
    draw_compass(canvas, {left, kViewLine}, surface.pose(), camera.side);
  }
  const int between = (kFront.right() + kBack.left) / 2;
  canvas.fill({between, kFront.top + 20, 1, kFront.height - 40}, mix(kFaintInk, kWhite, 0.75F));
  draw_scale_bar(canvas, {1.0 * between, kViewLine - 12}, front.scale);
}

// Without a surface, the slices move up into its place.
void draw_slices(Canvas& canvas, const PotentialPicture& picture, const Surface* surface) {
  const int rise = kHeight - canvas.height();
  const auto raised = [&](Rect rect) {
    return Rect{rect.left, rect.top - rise, rect.width, rect.height};
  };
  const Box box = picture.grid.box();
  const Vec3 through = surface != nullptr
                           ? slicing_point(picture.atoms->positions, surface->pose().centre)
                           : moved(moved({}, box.low, 0.5), box.high, 0.5);
  const Slices slices(picture.grid, picture.values, picture.period, surface, through,
                      raised(kSliceArea));
  const ColourScale scale = ColourScale::fitted(slices.typical_values());
  slices.draw(canvas, scale, picture.ions);
  scale.draw_bar(canvas, raised(kSliceBar), picture.units);
  const char* outline = surface == nullptr      ? ""
                        : slices.cut_molecule() ? "; the molecule is outlined in black"
                                                : "; they do not cut the molecule's surface";
  draw_heading(canvas, kSliceLine - rise, "Slices",
               "through the map" + in_brackets(picture.map_caption) + outline);
}

}  // namespace

void write_potential_picture(OutputFile& file, PotentialPicture picture) {
  check(picture);
  std::optional<Surface> surface;
  if (picture.atoms != nullptr && !picture.atoms->positions.empty())
    surface.emplace(*picture.atoms, picture.probe_radius);
  if (surface && !picture.period.edges.empty()) {
    const NearestImage nearest(picture.period.cell(), picture.period.boundary());
    const Vec3& centre = surface->pose().centre;
    for (Vec3& ion : picture.ions) ion = moved(centre, nearest(difference(ion, centre)), 1);
  }
  Canvas canvas(kWidth, surface ? kHeight : kHeight - (kSliceLine - kSurfaceLine));
  draw_text(canvas, {kMargin, kTitleLine}, picture.title,
            {.size = 36, .max_width = kWidth - 2 * kMargin});
  if (surface) draw_surfaces(canvas, picture, *surface);
  draw_slices(canvas, picture, surface ? &*surface : nullptr);
  canvas.write_png(file);
}

}  // namespace darkfield
