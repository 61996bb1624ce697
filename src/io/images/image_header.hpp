// Image headers, and the structural checks that stb_image omits.
#pragma once

#include <cstddef>
#include <string_view>

namespace darkfield {

struct ImageHeader {
  std::string_view format;  // "JPEG", "PNG" or "BMP"
  std::size_t width = 0;    // as stored, before `orientation`
  std::size_t height = 0;
  bool grey = false;
  bool sixteen_bits = false;
  int orientation = 1;  // EXIF's, from 1 to 8
};

// The format of a file that begins with `start`. Any but the three is an Error that names `name`.
std::string_view image_format(std::string_view start, std::string_view name);

// Walks the whole file without decoding it. It is an Error if the file is cut off, has more pixels
// than the limit, or claims more than its data could hold.
ImageHeader inspect_image(std::string_view bytes, std::string_view name);

// The orientation tag, from 1 to 8, in EXIF's TIFF structure. Absent or damaged data gives 1,
// upright, since the pixels are still good.
int exif_orientation(std::string_view tiff);

}  // namespace darkfield
