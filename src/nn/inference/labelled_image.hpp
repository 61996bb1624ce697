// A photograph with what a network found in it.
#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <string>

#include "base/image.hpp"
#include "base/output_file.hpp"

namespace darkfield {

struct LabelledBox {
  std::array<double, 4> box{};  // left, top, width, height, in pixels
  std::string text;
  std::size_t colour_index = 0;
};

// Writes a PNG or a JPEG of the image's size, without committing it. Earlier boxes lie on top and
// get the better places for their labels. The lines of `caption` stand in the top left corner.
// Threads may write different files at once.
void write_labelled_image(OutputFile& file, bool jpeg, const Image& image,
                          std::span<const LabelledBox> boxes, std::span<const std::string> caption);

}  // namespace darkfield
