// Turning an image of any size into a network's input, as darknet does.
#pragma once

#include <cstddef>
#include <span>

#include "base/image.hpp"

namespace darkfield {

// The image's area, as fractions of the network's input. A cropped one reaches outside.
struct Placement {
  double left = 0, top = 0, width = 1, height = 1;
};

// What becomes of an image whose shape is not the input's.
enum class Fitting {
  stretch,
  letter_box,   // all of it, on a ground of 0.5
  center_crop,  // it covers the input, and loses the same on either side
};

// Resizes bilinearly with the corners aligned. `out` is height x width x channels, from 0 to 1, and
// `channels` is 1 or 3. Uses the calling thread alone.
Placement fit_image(const Image& image, std::size_t width, std::size_t height, std::size_t channels,
                    Fitting fitting, std::span<float> out);

}  // namespace darkfield
