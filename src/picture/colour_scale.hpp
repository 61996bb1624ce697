// Potentials as colours: red below zero, blue above.
#pragma once

#include <string_view>
#include <vector>

#include "picture/canvas.hpp"

namespace darkfield {

// Symmetric about zero, which is white, even for values that all have one sign.
class ColourScale {
 public:
  // From -range to +range.
  explicit ColourScale(double range);

  // A scale with round ends that holds all but the extremes of `values`.
  static ColourScale fitted(std::vector<float> values);

  // Values past the ends take the ends' colours; one that is not a number is grey.
  Colour colour(double value) const;

  // An upright bar in `rect`, with numbers on its right and `units` above.
  void draw_bar(Canvas& canvas, const Rect& rect, std::string_view units) const;

  double low() const { return -range_; }
  double high() const { return range_; }
  double step() const { return step_; }  // between the numbers on the bar

 private:
  ColourScale(double range, double step) : range_(range), step_(step) {}

  double range_, step_;
};

}  // namespace darkfield
