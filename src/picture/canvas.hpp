// An RGB image to draw on, with antialiasing, and its PNG or JPEG.
#pragma once

#include <cstdint>
#include <vector>

#include "base/image.hpp"
#include "base/output_file.hpp"

namespace darkfield {

// sRGB, each part from 0 to 1.
struct Colour {
  float red = 0, green = 0, blue = 0;
};

inline constexpr Colour kWhite{1, 1, 1};
inline constexpr Colour kInk{0.12F, 0.13F, 0.15F};
inline constexpr Colour kFaintInk{0.38F, 0.40F, 0.43F};

// `a` at 0 and `b` at 1.
constexpr Colour mix(const Colour& a, const Colour& b, float t) {
  return {a.red + (b.red - a.red) * t, a.green + (b.green - a.green) * t,
          a.blue + (b.blue - a.blue) * t};
}

// In pixels from the top left corner. Pixel (0, 0) has its centre at (0.5, 0.5).
struct Point {
  double x = 0, y = 0;
};

struct Rect {
  int left = 0, top = 0, width = 0, height = 0;

  int right() const { return left + width; }
  int bottom() const { return top + height; }
  Point centre() const { return {left + width / 2.0, top + height / 2.0}; }
};

// Drawing is clipped to the canvas. Threads may draw at once on different pixels.
class Canvas {
 public:
  // Starts white.
  Canvas(int width, int height);
  // Starts as `image`, rounded to 8 bits.
  explicit Canvas(const Image& image);

  int width() const { return width_; }
  int height() const { return height_; }

  void blend(int x, int y, const Colour& colour, float opacity = 1);
  void fill(const Rect& rect, const Colour& colour);
  // A border just outside `rect`.
  void frame(const Rect& rect, int thickness, const Colour& colour);
  // With round ends.
  void line(Point from, Point to, double thickness, const Colour& colour);
  void disc(Point centre, double radius, const Colour& colour);

  void write_png(OutputFile& file) const;
  void write_jpeg(OutputFile& file) const;

 private:
  int width_;
  int height_;
  std::vector<std::uint8_t> bytes_;
};

}  // namespace darkfield
