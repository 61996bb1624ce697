#include "picture/colour_scale.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "picture/lettering.hpp"
#include "picture/ticks.hpp"

namespace darkfield {
namespace {

using Ramp = std::array<Colour, 4>;
constexpr Ramp kReds{{kWhite, {1.0F, 0.70F, 0.64F}, {0.95F, 0.36F, 0.30F}, {0.80F, 0.08F, 0.11F}}};
constexpr Ramp kBlues{{kWhite, {0.66F, 0.79F, 1.0F}, {0.31F, 0.51F, 0.95F}, {0.09F, 0.24F, 0.80F}}};

Colour along(const Ramp& ramp, double fraction) {
  const double at = std::clamp(fraction, 0.0, 1.0) * (ramp.size() - 1);
  const std::size_t stop = std::min(static_cast<std::size_t>(at), ramp.size() - 2);
  return mix(ramp[stop], ramp[stop + 1], static_cast<float>(at - stop));
}

double quantile(std::vector<float>& values, double fraction) {
  const auto at = values.begin() + std::lround(fraction * (values.size() - 1));
  std::nth_element(values.begin(), at, values.end());
  return *at;
}

}  // namespace

ColourScale::ColourScale(double range) : ColourScale(range, round_step(range / 3)) {}

ColourScale ColourScale::fitted(std::vector<float> values) {
  constexpr double kTail = 0.02;
  std::erase_if(values, [](float value) { return !std::isfinite(value); });
  if (values.empty()) return ColourScale(1);
  const double low = quantile(values, kTail), high = quantile(values, 1 - kTail);
  const double largest = std::max(-low, high);
  if (largest == 0) return ColourScale(1);
  const double step = round_step(largest / 3);
  return {std::ceil(largest / step) * step, step};
}

Colour ColourScale::colour(double value) const {
  if (std::isnan(value)) return {0.6F, 0.6F, 0.6F};
  return along(value < 0 ? kReds : kBlues, std::abs(value) / range_);
}

void ColourScale::draw_bar(Canvas& canvas, const Rect& rect, std::string_view units) const {
  const double per_pixel = 2 * range_ / rect.height;
  for (int row = 0; row < rect.height; ++row) {
    canvas.fill({rect.left, rect.top + row, rect.width, 1},
                colour(range_ - (row + 0.5) * per_pixel));
  }
  canvas.frame(rect, 1, kInk);
  const auto label = [](double value) { return (value > 0 ? "+" : "") + tick_label(value); };
  const std::vector<double> values = ticks(-range_, range_, step_);
  const double left = rect.right() + 12, available = canvas.width() - left - 4;
  TextStyle style{.size = 21};
  for (const double value : values) {
    style.size *= std::min(1.0, available / text_width(label(value), style));
  }
  for (const double value : values) {
    const double y = rect.top + (range_ - value) / per_pixel;
    canvas.line({rect.right() + 1.0, y}, {rect.right() + 6.0, y}, 1.5, kInk);
    draw_text(canvas, {left, y}, label(value), style);
  }
  draw_text(canvas, {rect.left - 2.0, rect.top - 34.0}, units,
            {.size = 24, .max_width = canvas.width() - rect.left - 4.0});
}

}  // namespace darkfield
