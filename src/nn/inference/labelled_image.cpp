#include "nn/inference/labelled_image.hpp"

#include <algorithm>
#include <cmath>
#include <optional>
#include <vector>

#include "picture/canvas.hpp"
#include "picture/lettering.hpp"

namespace darkfield {
namespace {

// More labels than this would hide the image and each other.
constexpr std::size_t kMostLabels = 300;

// Hues a golden angle apart, in three shades, all light enough for dark text.
Colour class_colour(std::size_t index) {
  const double hue = std::fmod(0.14 + 0.381966 * static_cast<double>(index), 1.0);
  const auto part = [&](double offset) {
    const double distance = std::abs(std::fmod(6 * hue + offset, 6.0) - 3);
    return static_cast<float>(std::clamp(distance - 1, 0.0, 1.0));
  };
  const Colour pure{part(0), part(4), part(2)};
  const float luma = 0.299F * pure.red + 0.587F * pure.green + 0.114F * pure.blue;
  const float wanted = 0.56F + 0.09F * static_cast<float>(index % 3);
  return mix(pure, kWhite, std::max(0.0F, (wanted - luma) / (1 - luma)));
}

// Sizes in pixels, which grow with the image.
struct Metrics {
  explicit Metrics(const Canvas& canvas) {
    const double side = std::sqrt(static_cast<double>(canvas.width()) * canvas.height());
    text.size = std::min(std::max(side / 44, 11.0), canvas.height() / 1.4);
    line = std::max(1, static_cast<int>(std::lround(text.size / 6)));
    padding = static_cast<int>(std::lround(text.size / 3));
    row = static_cast<int>(std::lround(text.size * 1.4));
    text.max_width = canvas.width() - 2 * padding;
  }

  int padded_width(std::string_view words) const {
    return static_cast<int>(std::ceil(text_width(words, text))) + 2 * padding;
  }

  TextStyle text;
  int line, padding, row;
};

// The outer edge of a box's outline, cut to the canvas; nothing if the box lies outside.
std::optional<Rect> outline(const std::array<double, 4>& box, const Canvas& canvas, int line) {
  const double left = box[0], top = box[1], right = left + box[2], bottom = top + box[3];
  const bool visible = right > 0 && bottom > 0 && left < canvas.width() && top < canvas.height();
  if (!visible) return std::nullopt;
  const auto pixel = [](double at, int size) {
    return static_cast<int>(std::lround(std::clamp<double>(at, 0, size)));
  };
  const double half = line / 2.0;
  const int x = pixel(left - half, canvas.width()), y = pixel(top - half, canvas.height());
  return Rect{x, y, pixel(right + half, canvas.width()) - x,
              pixel(bottom + half, canvas.height()) - y};
}

double shared_area(const Rect& a, const Rect& b) {
  const int across = std::min(a.right(), b.right()) - std::max(a.left, b.left);
  const int down = std::min(a.bottom(), b.bottom()) - std::max(a.top, b.top);
  return static_cast<double>(std::max(across, 0)) * std::max(down, 0);
}

// The first place at a corner of `box` that covers the least of what is `taken`.
Rect place_label(const Rect& box, int width, int height, const Canvas& canvas,
                 std::span<const Rect> taken) {
  Rect best;
  double least = HUGE_VAL;
  for (const int top : {box.top - height, box.top, box.bottom() - height, box.bottom()}) {
    for (const int left : {box.left, box.right() - width}) {
      const Rect place{std::max(std::min(left, canvas.width() - width), 0),
                       std::max(std::min(top, canvas.height() - height), 0), width, height};
      double covered = 0;
      for (const Rect& other : taken) covered += shared_area(place, other);
      if (covered < least) {
        least = covered;
        best = place;
      }
    }
  }
  return best;
}

void draw_label(Canvas& canvas, const Rect& place, std::string_view text, const Metrics& metrics) {
  const double left = place.left + metrics.padding;
  draw_text(canvas, {left, place.top + 0.47 * metrics.row}, text, metrics.text);
}

Rect caption_area(std::span<const std::string> caption, const Metrics& metrics,
                  const Canvas& canvas) {
  const int rows = static_cast<int>(
      std::min<std::size_t>(caption.size(), canvas.height() / std::max(metrics.row, 1)));
  Rect area{0, 0, 0, rows * metrics.row};
  for (const std::string& line : caption.first(rows)) {
    area.width = std::max(area.width, metrics.padded_width(line));
  }
  return area;
}

void draw_caption(Canvas& canvas, const Rect& area, std::span<const std::string> caption,
                  Metrics metrics) {
  for (int y = 0; y < area.height; ++y) {
    for (int x = 0; x < area.width; ++x) canvas.blend(x, y, kInk, 0.85F);
  }
  metrics.text.colour = kWhite;
  for (int i = 0; i * metrics.row < area.height; ++i) {
    draw_label(canvas, {0, i * metrics.row, area.width, metrics.row}, caption[i], metrics);
  }
}

}  // namespace

void write_labelled_image(OutputFile& file, bool jpeg, const Image& image,
                          std::span<const LabelledBox> boxes,
                          std::span<const std::string> caption) {
  Canvas canvas(image);
  const Metrics metrics(canvas);
  const int line = metrics.line;
  for (std::size_t i = boxes.size(); i-- > 0;) {
    if (const auto edge = outline(boxes[i].box, canvas, line)) {
      const Rect inside{edge->left + line, edge->top + line, edge->width - 2 * line,
                        edge->height - 2 * line};
      canvas.frame(inside, line, class_colour(boxes[i].colour_index));
    }
  }

  // Labels keep off the caption, off boxes that they could hide, and off each other.
  std::vector<Rect> taken{caption_area(caption, metrics, canvas)};
  for (const LabelledBox& box : boxes.first(std::min(boxes.size(), kMostLabels))) {
    const auto edge = outline(box.box, canvas, line);
    if (edge && edge->height < 3 * metrics.row) taken.push_back(*edge);
  }
  const std::size_t first_label = taken.size();
  std::vector<const LabelledBox*> labelled;
  for (const LabelledBox& box : boxes) {
    const auto edge = outline(box.box, canvas, line);
    if (!edge || box.text.empty() || labelled.size() == kMostLabels) continue;
    taken.push_back(place_label(*edge, metrics.padded_width(box.text), metrics.row, canvas, taken));
    labelled.push_back(&box);
  }
  for (std::size_t i = labelled.size(); i-- > 0;) {
    canvas.fill(taken[first_label + i], class_colour(labelled[i]->colour_index));
    draw_label(canvas, taken[first_label + i], labelled[i]->text, metrics);
  }
  draw_caption(canvas, taken[0], caption, metrics);

  if (jpeg) {
    canvas.write_jpeg(file);
  } else {
    canvas.write_png(file);
  }
}

}  // namespace darkfield
