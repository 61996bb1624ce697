// JPEG, PNG and BMP files.
#pragma once

#include "base/image.hpp"
#include "base/input_file.hpp"

namespace darkfield {

// Also true for the formats that `read_image` refuses, so that no picture is passed over in
// silence.
bool has_image_extension(const Path& path);
// By that extension, or else by the first bytes of a file that has none.
bool is_image_file(const Path& path);

// Goes by the contents, turns the image upright by its EXIF orientation, and drops alpha.
// Uses the calling thread alone, and any number of threads may call it at once.
Image read_image(const Path& path);

}  // namespace darkfield
