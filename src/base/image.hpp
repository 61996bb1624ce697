// A raster image as plain data.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace darkfield {

struct Image {
  std::size_t width = 0;
  std::size_t height = 0;
  std::size_t channels = 0;  // 1 for grey, or 3 for red, green and blue
  // Rows from the top, channels last, from 0 to 65535: an 8-bit value v is v * 257.
  std::vector<std::uint16_t> samples;
};

}  // namespace darkfield
