// Darknet's label files, which hold one line for each box of an image.
#pragma once

#include <array>
#include <cstddef>
#include <string>

namespace darkfield {

// "class centre_x centre_y width height\n" in fractions of the image, for the part of `pixel_box`
// (left, top, width, height) inside it. Empty if no part is: trainers refuse a box without area.
std::string label_line(std::size_t class_index, const std::array<double, 4>& pixel_box,
                       std::size_t width, std::size_t height);

}  // namespace darkfield
