#include "nn/data/image_input.hpp"

#include <algorithm>
#include <vector>

#include "base/error.hpp"

namespace darkfield {
namespace {

// Linear interpolation between two pixels; `share` is the weight of the second.
struct Tap {
  std::size_t low, high;
  float share;
};

// The middle `kept` of `to` taps. Integer arithmetic puts the last tap exactly on the last pixel. A
// single tap lies in the middle.
std::vector<Tap> make_taps(std::size_t from, std::size_t to, std::size_t kept) {
  const std::size_t steps = to == 1 ? 2 : to - 1;
  std::vector<Tap> taps(kept);
  for (std::size_t i = 0; i < kept; ++i) {
    const std::size_t position = (to == 1 ? 1 : i + (to - kept) / 2) * (from - 1),
                      low = position / steps;
    taps[i] = {low, std::min(low + 1, from - 1),
               static_cast<float>(position % steps) / static_cast<float>(steps)};
  }
  return taps;
}

template <std::size_t From, std::size_t To>
float channel(const std::uint16_t* pixel, std::size_t c) {
  if constexpr (From == 3 && To == 1) {
    return static_cast<float>((77 * pixel[0] + 150 * pixel[1] + 29 * pixel[2]) >> 8);
  } else {
    return pixel[From == 1 ? 0 : c];
  }
}

template <std::size_t From, std::size_t To>
void resize_row(const std::uint16_t* row, std::span<const Tap> taps, float* out) {
  for (const Tap tap : taps) {
#pragma GCC unroll 3
    for (std::size_t c = 0; c < To; ++c) {
      const float low = channel<From, To>(row + tap.low * From, c);
      *out++ = low + tap.share * (channel<From, To>(row + tap.high * From, c) - low);
    }
  }
}

// Writes a row for each of `rows`, `stride` floats apart.
void resize(const Image& image, std::span<const Tap> columns, std::span<const Tap> rows,
            std::size_t channels, float* out, std::size_t stride) {
  const auto resize_one = image.channels == 1
                              ? (channels == 1 ? resize_row<1, 1> : resize_row<1, 3>)
                              : (channels == 1 ? resize_row<3, 1> : resize_row<3, 3>);
  const std::size_t length = columns.size() * channels;

  // A cache of two resized rows, indexed by parity, so that each is resized once.
  std::vector<float> slots(2 * length);
  std::size_t held[2] = {image.height, image.height};
  const auto resized_row = [&](std::size_t y) {
    float* slot = &slots[y % 2 * length];
    if (held[y % 2] != y)
      resize_one(&image.samples[y * image.width * image.channels], columns, slot);
    held[y % 2] = y;
    return slot;
  };

  for (const Tap& tap : rows) {
    const float* low = resized_row(tap.low);
    const float* high = resized_row(tap.high);
    const float share = tap.share;
#pragma omp simd
    for (std::size_t i = 0; i < length; ++i) out[i] = (low[i] + share * (high[i] - low[i])) / 65535;
    out += stride;
  }
}

}  // namespace

Placement fit_image(const Image& image, std::size_t width, std::size_t height, std::size_t channels,
                    Fitting fitting, std::span<float> out) {
  if (channels != 1 && channels != 3) {
    fail("an image gives 1 or 3 channels, and the network takes {}", channels);
  }
  if (image.samples.empty() || out.empty() || out.size() != width * height * channels) {
    fail("cannot fit {} x {} pixels to {} x {} x {} in {} values", image.width, image.height, width,
         height, channels, out.size());
  }
  std::size_t scaled_width = width, scaled_height = height;
  if (fitting != Fitting::stretch) {
    const bool is_wider = width * image.height < height * image.width;
    if (is_wider == (fitting == Fitting::letter_box)) {
      scaled_height = std::max<std::size_t>(image.height * width / image.width, 1);
    } else {
      scaled_width = std::max<std::size_t>(image.width * height / image.height, 1);
    }
  }
  if (fitting == Fitting::letter_box) std::fill(out.begin(), out.end(), 0.5F);
  const std::size_t columns = std::min(width, scaled_width), rows = std::min(height, scaled_height);
  const std::size_t left = (width - columns) / 2, top = (height - rows) / 2;
  resize(image, make_taps(image.width, scaled_width, columns),
         make_taps(image.height, scaled_height, rows), channels,
         &out[(top * width + left) * channels], width * channels);
  const auto fraction = [](std::size_t part, std::size_t whole) {
    return static_cast<double>(part) / static_cast<double>(whole);
  };
  return {fraction(left, width) - fraction((scaled_width - columns) / 2, width),
          fraction(top, height) - fraction((scaled_height - rows) / 2, height),
          fraction(scaled_width, width), fraction(scaled_height, height)};
}

}  // namespace darkfield
