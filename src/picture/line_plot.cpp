#include "picture/line_plot.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <optional>

#include "picture/lettering.hpp"
#include "picture/ticks.hpp"

namespace darkfield {
namespace {

constexpr int kPlotWidth = 1200, kPlotHeight = 750;
constexpr double kTextSize = 19;
constexpr Colour kGridLine{0.89F, 0.90F, 0.91F};
// Okabe and Ito's colours, which people with colour blindness can tell apart.
constexpr std::array<Colour, 7> kColours{{{0.00F, 0.45F, 0.70F},
                                          {0.84F, 0.37F, 0.00F},
                                          {0.00F, 0.62F, 0.45F},
                                          {0.80F, 0.47F, 0.65F},
                                          {0.90F, 0.62F, 0.00F},
                                          {0.34F, 0.71F, 0.91F},
                                          kInk}};

// On a log axis the ends are exponents.
struct Axis {
  double low = std::numeric_limits<double>::infinity();
  double high = -std::numeric_limits<double>::infinity();

  void include(double value) {
    low = std::min(low, value);
    high = std::max(high, value);
  }

  // Adds a margin, and gives a non-zero length to an axis with one value or none.
  void widen(double share) {
    if (low > high) low = high = 0;
    const double size = std::max(std::abs(low), std::abs(high));
    const bool flat = high - low <= 1e-8 * size + 1e-290;
    const double margin = flat ? (size > 1e-280 ? size / 10 : 1) : share * (high - low);
    low -= margin;
    high += margin;
  }

  double share(double value) const { return (value - low) / (high - low); }
};

// Point `i` in the axes' own units, if it can be shown.
std::optional<Point> plotted(const Series& series, std::size_t i, bool log_y) {
  constexpr double kLargest = 1e300;  // so that an axis's length is finite too
  const Point point{series.x[i], log_y ? std::log10(series.y.at(i)) : series.y.at(i)};
  if (std::abs(point.x) < kLargest && std::abs(point.y) < kLargest) return point;
  return std::nullopt;
}

std::string power_label(double exponent) {
  constexpr std::array kRaised{"⁰", "¹", "²", "³", "⁴", "⁵", "⁶", "⁷", "⁸", "⁹"};
  std::string label = "10";
  for (const char c : std::to_string(std::lround(exponent))) {
    label += c == '-' ? "⁻" : kRaised.at(c - '0');
  }
  return label;
}

// Draws one series point by point, and carries the dashes' phase round the corners.
class Pen {
 public:
  Pen(Canvas& canvas, Series::Style style, std::size_t index)
      : canvas_(canvas), style_(style), colour_(kColours.at(index % kColours.size())) {}

  void lift() { last_.reset(); }

  void move_to(Point to) {
    constexpr double kThickness = 2.4, kDot = 3.5, kStep = 2, kDash = 9, kPeriod = 16;
    if (style_ == Series::Style::dots) return canvas_.disc(to, kDot, colour_);
    const Point from = last_.value_or(to);
    const double length = std::hypot(to.x - from.x, to.y - from.y);
    if (last_ && length < 1) return;
    // Short strokes, since the canvas visits the whole bounding box of each.
    const int steps = static_cast<int>(length / kStep) + 1;
    const auto at = [&](double step) {
      return Point{std::lerp(from.x, to.x, step / steps), std::lerp(from.y, to.y, step / steps)};
    };
    for (int step = 0; step < steps; ++step, travelled_ += length / steps) {
      if (style_ == Series::Style::dashes && std::fmod(travelled_, kPeriod) > kDash) continue;
      canvas_.line(at(step), at(step + 1), kThickness, colour_);
    }
    last_ = to;
  }

 private:
  Canvas& canvas_;
  Series::Style style_;
  Colour colour_;
  std::optional<Point> last_;
  double travelled_ = 0;
};

class Chart {
 public:
  explicit Chart(const LinePlot& plot) : plot_(plot) {
    for (const Series& series : plot.series) {
      for (std::size_t i = 0; i < series.x.size(); ++i) {
        const std::optional<Point> point = plotted(series, i, plot.log_y);
        if (!point) continue;
        x_.include(point->x);
        y_.include(point->y);
      }
      if (series.label.empty()) continue;
      legend_width_ = std::max(legend_width_, kSwatch + 24 + text_width(series.label, kLegend));
    }
    x_.widen(0.02);
    y_.widen(0.04);
    if (plot.log_y) y_ = {std::floor(y_.low), std::ceil(y_.high)};
    const double gap = (y_.high - y_.low) / 10;
    y_ticks_ = axis_ticks(y_.low, y_.high, plot.log_y ? std::max(gap, 1.0) : gap);
    double labels = 0;
    for (const double tick : y_ticks_) labels = std::max(labels, text_width(y_text(tick), kLegend));
    area_ = {static_cast<int>(labels) + 72, 64, 0, kPlotHeight - 150};
    area_.width = kPlotWidth - area_.left - static_cast<int>(legend_width_) - 40;
  }

  void write(OutputFile& file) {
    draw_axes();
    for (std::size_t index = 0; index < plot_.series.size(); ++index) {
      const Series& series = plot_.series[index];
      Pen pen(canvas_, series.style, index);
      for (std::size_t i = 0; i < series.x.size(); ++i) {
        const std::optional<Point> point = plotted(series, i, plot_.log_y);
        point ? pen.move_to(pixel(*point)) : pen.lift();
      }
    }
    draw_legend();
    canvas_.write_png(file);
  }

 private:
  static constexpr double kSwatch = 28;
  static constexpr TextStyle kLegend{kTextSize - 2, Align::left, kInk, 280};

  std::string y_text(double tick) const {
    return plot_.log_y ? power_label(tick) : tick_label(tick);
  }

  Point pixel(Point point) const {
    return {area_.left + x_.share(point.x) * area_.width,
            area_.bottom() - y_.share(point.y) * area_.height};
  }

  void draw_axes() {
    for (const double tick : axis_ticks(x_.low, x_.high, (x_.high - x_.low) / 8)) {
      const double x = pixel({tick, 0}).x;
      canvas_.fill({static_cast<int>(x), area_.top, 1, area_.height}, kGridLine);
      draw_text(canvas_, {x, area_.bottom() + 20.0}, tick_label(tick),
                {kLegend.size, Align::centre, kFaintInk});
    }
    for (const double tick : y_ticks_) {
      const double y = pixel({0, tick}).y;
      canvas_.fill({area_.left, static_cast<int>(y), area_.width, 1}, kGridLine);
      draw_text(canvas_, {area_.left - 10.0, y}, y_text(tick),
                {kLegend.size, Align::right, kFaintInk});
    }
    canvas_.frame(area_, 1, kFaintInk);
    const auto [x, y] = area_.centre();
    draw_text(canvas_, {double(area_.left), 32}, plot_.title,
              {kTextSize + 4, Align::left, kInk, kPlotWidth - area_.left - 20.0});
    draw_text(canvas_, {x, area_.bottom() + 56.0}, plot_.x_label,
              {kTextSize, Align::centre, kInk, double(area_.width)});
    draw_text(canvas_, {28, y}, plot_.y_label,
              {kTextSize, Align::centre, kInk, double(area_.height), true});
  }

  // Beside the axes, where it hides no data.
  void draw_legend() {
    constexpr double kLineHeight = 28;
    const double left = area_.right() + 20;
    double y = area_.top + kLineHeight / 2;
    for (std::size_t index = 0; index < plot_.series.size(); ++index) {
      const Series& series = plot_.series[index];
      if (series.label.empty()) continue;
      if (y > area_.bottom()) return draw_text(canvas_, {left, y}, "and more", kLegend);
      Pen pen(canvas_, series.style, index);
      const bool dot = series.style == Series::Style::dots;
      if (!dot) pen.move_to({left, y});
      pen.move_to({left + (dot ? kSwatch / 2 : kSwatch), y});
      draw_text(canvas_, {left + kSwatch + 10, y}, series.label, kLegend);
      y += kLineHeight;
    }
  }

  const LinePlot& plot_;
  Canvas canvas_{kPlotWidth, kPlotHeight};
  Axis x_, y_;
  std::vector<double> y_ticks_;
  double legend_width_ = 0;
  Rect area_;
};

}  // namespace

void write_line_plot(OutputFile& file, const LinePlot& plot) {
  Chart(plot).write(file);
}

}  // namespace darkfield
