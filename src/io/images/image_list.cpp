// Expands a command's arguments into a list of images.
#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "base/written_path.hpp"
#include "io/folder.hpp"
#include "io/images/image_file.hpp"

namespace darkfield {
namespace {

void add_folder(const Path& folder, std::vector<Path>& images) {
  const std::vector<Path> found = files_under(folder, is_image_file);
  if (found.empty()) fail("{}: the folder has no .jpg, .jpeg, .png or .bmp file", folder.string());
  images.insert(images.end(), found.begin(), found.end());
}

void add_list(const Path& list, std::vector<Path>& images) {
  const std::size_t before = images.size();
  const std::array<Path, 2> folders{list.parent_path(), Path()};
  // Read whole, so that a fault in the list shows before the slow search for its files.
  LineReader reader(read_text(list), list.string());
  for (std::string_view line; reader.next(line);) {
    line = trim(line);
    if (line.empty()) continue;
    if (auto found = find_written_path(line, folders)) {
      images.push_back(std::move(*found));
    } else if (!line.starts_with('#')) {
      images.push_back(folders[0] / portable_path(line));
    }
  }
  if (images.size() == before) fail("{}: the list names no image", list.string());
}

}  // namespace

bool is_image_list(const Path& path) {
  return is_among(format_extension(path), ".txt .list .lst");
}

std::vector<Path> list_images(std::span<const Path> inputs) {
  std::vector<Path> images;
  for (const Path& input : inputs) {
    if (is_folder(input)) {
      add_folder(input, images);
    } else if (is_image_list(input)) {
      add_list(input, images);
    } else {
      images.push_back(input);
    }
  }
  return images;
}

}  // namespace darkfield
