// JPEG, PNG and BMP files, and lists of them.
#pragma once

#include <span>
#include <vector>

#include "base/image.hpp"
#include "base/input_file.hpp"

namespace darkfield {

// Also true for image formats that `read_image` refuses, so that none is skipped silently.
bool has_image_extension(const Path& path);
// By that extension, or else by the first bytes of a file that has none.
bool is_image_file(const Path& path);

// Detects the format from the contents, applies the EXIF orientation, and drops alpha.
// Single-threaded and thread-safe.
Image read_image(const Path& path);

// By the extension: .txt, .list or .lst, in any case.
bool is_image_list(const Path& path);

// Each input is an image, a folder with its subfolders, or a list with one path a line. An image
// that is missing is kept, so that it fails alone when it is read. A folder or list with none is an
// Error.
std::vector<Path> list_images(std::span<const Path> inputs);

}  // namespace darkfield
