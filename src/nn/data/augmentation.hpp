// Random crops and flips of an image on its way into a batch.
#pragma once

#include <functional>
#include <optional>

#include "base/random.hpp"
#include "config/options.hpp"
#include "nn/shape.hpp"

namespace darkfield {

class Augmentation {
 public:
  // Fills its last argument, channels last, with the sample at a width and a height.
  using Source = std::function<void(std::size_t, std::size_t, std::span<float>)>;

  Augmentation(const Options& net, const Shape& shape)
      : shape_(shape),
        flip_(net.flag("flip")),
        padding_(net.integer("pad_crop")),
        least_width_(net.given("min_crop") ? net.integer("min_crop") : shape.space[2]),
        most_width_(net.given("max_crop") ? net.integer("max_crop")
                                          : std::max(least_width_, shape.space[2])) {
    if (most_width_ < least_width_)
      net.place("max_crop").fail("max_crop must be at least {}", least_width_);
  }

  bool resizes() const { return least_width_ != shape_.space[2] || most_width_ != shape_.space[2]; }

  // `key` seeds the crop and the flip. Without one, the sample is not augmented.
  void apply(const Source& source, std::optional<std::uint64_t> key, std::span<float> out) const {
    const auto [depth, height, width] = shape_.space;
    if (!key || (!flip_ && padding_ == 0 && !resizes())) return source(width, height, out);
    Random random{*key};
    const std::size_t across = least_width_ + random.below(most_width_ - least_width_ + 1),
                      channels = shape_.channels;
    const std::size_t down = std::max<std::size_t>((height * across + width / 2) / width, 1);
    std::vector<float> whole(depth * down * across * channels);
    source(across, down, whole);

    // A start before the image wraps round, so one comparison tells what is inside.
    const auto start = [&](std::size_t has, std::size_t needs) {
      const std::size_t less = std::min(has, needs);
      return random.below(std::max(has, needs) - less + 2 * padding_ + 1) - padding_ -
             (needs - less);
    };
    const std::size_t top = start(down, height), left = start(across, width);
    const bool mirrored = flip_ && random.below(2) == 1;
    float* to = out.data();
    for (std::size_t line = 0; line < depth * height; ++line) {
      const std::size_t y = top + line % height, row = (line / height * down + y) * across;
      for (std::size_t column = 0; column < width; ++column) {
        const std::size_t x = left + (mirrored ? width - 1 - column : column);
        for (std::size_t c = 0; c < channels; ++c)
          *to++ = y < down && x < across ? whole[(row + x) * channels + c] : 0;
      }
    }
  }

 private:
  Shape shape_;
  bool flip_;
  std::size_t padding_, least_width_, most_width_;
};

}  // namespace darkfield
