// One side of a surface, ray-cast into a depth buffer and then coloured by the potential.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "molecule/surface.hpp"
#include "picture/colour_scale.hpp"

namespace darkfield {

inline constexpr double kIonRadius = 1.5;  // Å, as drawn
inline constexpr Colour kIonColour{1.0F, 0.80F, 0.15F};

// An orthographic projection of coordinates in the molecule's principal axes (Pose).
struct Camera {
  Rect rect;
  Vec3 target{};     // seen at the centre of `rect`
  double scale = 1;  // pixels per Å
  int side = 1;      // 1 from the front; -1 from the back, turned about the vertical

  Point project(const Vec3& point) const {
    return {rect.centre().x + side * (point[0] - target[0]) * scale,
            rect.centre().y - (point[1] - target[1]) * scale};
  }
  Vec3 unproject(Point at, double z) const {
    return {target[0] + side * (at.x - rect.centre().x) / scale,
            target[1] - (at.y - rect.centre().y) / scale, z};
  }
};

class SurfaceView {
 public:
  // `surface` must outlive this.
  SurfaceView(const Surface& surface, const Camera& camera);

  // Where `draw` needs the potential: `height` Å outside the surface, in world coordinates.
  // There is one for each 3 x 3 pixels that it covers, or for each pixel if those are few.
  std::vector<Vec3> probe_points(double height) const;

  // `potentials` are those at `probe_points`. `ions` are in world coordinates.
  void draw(Canvas& canvas, std::span<const float> potentials, const ColourScale& scale,
            std::span<const Vec3> ions) const;

 private:
  // Potential and occlusion are sampled at one pixel of each square patch, and interpolated.
  struct Sample {
    Vec3 point{};
    Vec3 normal{};
    float openness = 1;  // 1 minus the ambient occlusion
  };

  void find_first_cells();
  void choose_samples();
  // The z at which the ray through `at` meets the surface.
  std::optional<double> cast(Point at) const;
  // The z seen at a pixel of the camera's rectangle, or NaN.
  float seen(int x, int y) const;
  Point pixel_centre(int x, int y) const;
  bool on_edge(int x, int y) const;
  Colour shade(int x, int y, const Vec3& point, std::span<const float> potentials,
               const ColourScale& scale) const;
  void draw_ions(Canvas& canvas, std::span<const Vec3> ions) const;

  const Surface& surface_;
  Camera camera_;
  std::vector<int> first_inside_;  // for each column of voxels, counted from the viewer
  std::vector<float> seen_;
  int patch_ = 1;
  int patches_across_ = 0;
  std::vector<int> sample_of_patch_;  // or -1
  std::vector<Sample> samples_;
};

}  // namespace darkfield
