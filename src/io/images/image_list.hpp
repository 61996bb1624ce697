// The images that a command's arguments stand for.
#pragma once

#include <span>
#include <vector>

#include "base/input_file.hpp"

namespace darkfield {

// By the extension: .txt, .list or .lst, in any case.
bool is_image_list(const Path& path);

// Each input is an image, a folder with its subfolders, or a list with one path a line. An image
// that is missing is kept, so that it fails alone when it is read. A folder or list with none is an
// Error.
std::vector<Path> list_images(std::span<const Path> inputs);

}  // namespace darkfield
